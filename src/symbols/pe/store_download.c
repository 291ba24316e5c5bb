#include "symbols/pe/store_download.h"

#include "base/buffer.h"
#include "base/string_pool.h"
#include "os/os.h"
#include "os/path.h"
#include "symbols/system.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

// A server that is down would cost its timeout again for each of a hundred modules.
static struct {
    pthread_mutex_t lock;
    StringPool servers;
} failed = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool has_failed(const char *server) {
    pthread_mutex_lock(&failed.lock);
    bool found = string_pool_find(&failed.servers, server) != 0;
    pthread_mutex_unlock(&failed.lock);
    return found;
}

static void note_failure(const char *server) {
    pthread_mutex_lock(&failed.lock);
    string_pool_keep(&failed.servers, server);
    pthread_mutex_unlock(&failed.lock);
}

static void append_escaped(Buffer *url, const char *text) {
    buffer_put(url, "/", 1);
    for (; *text; text++) {
        char escape[4];
        snprintf(escape, sizeof escape, "%%%02X", (unsigned)(uint8_t)*text);
        bool plain = (*text >= 'a' && *text <= 'z') || (*text >= 'A' && *text <= 'Z') ||
                     strchr("0123456789-._~", *text);
        buffer_put(url, plain ? text : escape, plain ? 1 : 3);
    }
}

static char *url_of(const Wanted *wanted, const char *server) {
    Buffer url = {0};
    size_t length = strlen(server);
    buffer_put(&url, server, length - (server[length - 1] == '/'));
    append_escaped(&url, wanted->name);
    append_escaped(&url, wanted->key.text);
    append_escaped(&url, wanted->name);
    buffer_put(&url, "", 1);
    return (char *)url.bytes;
}

typedef struct {
    const Wanted *wanted;
    char *path, *temporary;
    int descriptor; // -1 until the first bytes have come
    int cause;      // why the cache could not be written, or 0
    uint64_t done;
    bool given_up;
} Download;

static void make_folders_above(char *path) {
    for (char *end = path + 1; *end; end++) {
        char letter = *end;
        if (letter == '/' || letter == SYSTEM_SEPARATOR) {
            *end = '\0';
            system_folder_make(path);
            *end = letter;
        }
    }
}

static bool take(void *context, const void *bytes, size_t size) {
    Download *download = context;
    if (download->descriptor < 0) {
        make_folders_above(download->temporary);
        download->descriptor = os_file_create(download->temporary);
    }
    if (download->descriptor < 0 || !os_file_write(download->descriptor, bytes, size))
        download->cause = errno ? errno : EIO;
    download->done += size;
    return download->cause == 0;
}

static bool proceed(void *context, uint64_t total) {
    Download *download = context;
    const SymbolSearch *search = download->wanted->search;
    download->given_up =
        search->on_download &&
        !search->on_download(search->context, download->wanted->module, download->done, total);
    return !download->given_up;
}

static bool keep(Download *download, Error *error) {
    const Wanted *wanted = download->wanted;
    // Whatever has that name was not accepted before, unless another process has just put it there.
    os_path_remove(download->path);
    os_file_rename(download->temporary, download->path);
    if (wanted->accept(wanted->context, download->path))
        return true;
    os_path_remove(download->path);
    return error_set(error, "it sent another file");
}

// A password in a URL must not reach a tape.
static const char *without_credentials(const char *server) {
    const char *at = strrchr(server, '@');
    return at ? at + 1 : server;
}

static void remark(const Wanted *wanted, const char *server, const char *cause) {
    free(*wanted->remark);
    *wanted->remark = memory_format("cannot download %s from %s: %s.", wanted->name,
                                    without_credentials(server), cause);
}

static bool fetch(Download *download, const char *server) {
    Error error;
    char *url = url_of(download->wanted, server);
    FetchResult result = system_fetch(url, &(FetchReceiver){take, proceed, download}, &error);
    free(url);
    if (download->descriptor >= 0 && !os_file_close(download->descriptor))
        download->cause = errno;
    if (result == FETCH_ABSENT || download->given_up)
        return false;
    if (download->cause != 0)
        error_set(&error, "cannot write %s: %s", download->path, strerror(download->cause));
    else if (result == FETCH_FAILED)
        note_failure(server);
    else if (keep(download, &error))
        return true;
    remark(download->wanted, server, error.message);
    return false;
}

bool store_download(const Wanted *wanted, const char *server, const char *cache) {
    if (!cache) {
        remark(wanted, server, "there is no cache. Name one, as in srv*FOLDER*URL");
        return false;
    }
    Download download = {.wanted = wanted, .descriptor = -1};
    if (has_failed(server) || !proceed(&download, 0))
        return false;
    download.path =
        memory_format("%s%c%s%c%s%c%s", cache, SYSTEM_SEPARATOR, wanted->name, SYSTEM_SEPARATOR,
                      wanted->key.text, SYSTEM_SEPARATOR, wanted->name);
    download.temporary = memory_format("%s.%" PRIx64 ".part", download.path, os_calendar_time());
    bool found = fetch(&download, server);
    if (download.descriptor >= 0)
        os_path_remove(download.temporary);
    free(download.path);
    free(download.temporary);
    return found;
}
