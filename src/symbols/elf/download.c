#include "symbols/elf/download.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

// Loaded on demand: the library brings in curl and TLS, which would slow every start.
static struct {
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_end) *end;
    __typeof__(debuginfod_find_debuginfo) *find_debuginfo;
    __typeof__(debuginfod_set_progressfn) *set_progressfn;
    __typeof__(debuginfod_set_user_data) *set_user_data;
    __typeof__(debuginfod_get_user_data) *get_user_data;
    bool usable;
} library;

#define BIND(handle, name) ((library.name = dlsym(handle, "debuginfod_" #name)) != NULL)

static void load_library(void) {
    void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_LOCAL);
    library.usable = handle && BIND(handle, begin) && BIND(handle, end) &&
                     BIND(handle, find_debuginfo) && BIND(handle, set_progressfn) &&
                     BIND(handle, set_user_data) && BIND(handle, get_user_data);
}

typedef struct {
    const SymbolSearch *search;
    const char *path;
} Download;

static int report_progress(debuginfod_client *client, long done, long total) {
    const Download *download = library.get_user_data(client);
    const SymbolSearch *search = download->search;
    return search->on_download &&
           !search->on_download(search->context, download->path, done > 0 ? (uint64_t)done : 0,
                                total > 0 ? (uint64_t)total : 0);
}

ElfFile *download_debug_file(const BuildId *build_id, const char *path,
                             const SymbolSearch *search) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers || build_id->size == 0)
        return NULL;
    pthread_once(&once, load_library);
    debuginfod_client *client = library.usable ? library.begin() : NULL;
    if (!client)
        return NULL;
    Download download = {search, path};
    library.set_user_data(client, &download);
    library.set_progressfn(client, report_progress);
    int descriptor = library.find_debuginfo(client, build_id->bytes, (int)build_id->size, NULL);
    library.end(client);
    // The library's descriptor is not close-on-exec; the duplicate is.
    ElfFile *file = elf_file_borrow(descriptor, NULL);
    if (descriptor >= 0)
        close(descriptor);
    return file;
}
