#include "symbols/system.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <pthread.h>

// Loaded on demand: the library brings in TLS, which would slow every start.
static struct {
    __typeof__(curl_global_init) *global_init;
    __typeof__(curl_easy_init) *easy_init;
    __typeof__(curl_easy_setopt) *easy_setopt;
    __typeof__(curl_easy_perform) *easy_perform;
    __typeof__(curl_easy_getinfo) *easy_getinfo;
    __typeof__(curl_easy_strerror) *easy_strerror;
    __typeof__(curl_easy_cleanup) *easy_cleanup;
    bool usable;
} curl;

#define BIND(handle, name) ((curl.name = dlsym(handle, "curl_" #name)) != NULL)

static void load_library(void) {
    void *handle = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        handle = dlopen("libcurl-gnutls.so.4", RTLD_LAZY | RTLD_LOCAL);
    curl.usable = handle && BIND(handle, global_init) && BIND(handle, easy_init) &&
                  BIND(handle, easy_setopt) && BIND(handle, easy_perform) &&
                  BIND(handle, easy_getinfo) && BIND(handle, easy_strerror) &&
                  BIND(handle, easy_cleanup) && curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

static size_t take(const char *bytes, size_t size, size_t count, void *context) {
    const FetchReceiver *receiver = context;
    return receiver->take(receiver->context, bytes, size * count) ? size * count : 0;
}

static int proceed(void *context, curl_off_t total, curl_off_t done, curl_off_t to_send,
                   curl_off_t sent) {
    (void)done, (void)to_send, (void)sent;
    const FetchReceiver *receiver = context;
    return !receiver->proceed(receiver->context, (uint64_t)total);
}

static void configure(CURL *transfer, const char *url, const FetchReceiver *receiver) {
    curl.easy_setopt(transfer, CURLOPT_URL, url);
    curl.easy_setopt(transfer, CURLOPT_USERAGENT, "heaptape");
    curl.easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(transfer, CURLOPT_FAILONERROR, 1L);
    curl.easy_setopt(transfer, CURLOPT_FOLLOWLOCATION, 1L);
    curl.easy_setopt(transfer, CURLOPT_MAXREDIRS, 10L);
    curl.easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT, (long)FETCH_CONNECT_SECONDS);
    curl.easy_setopt(transfer, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.easy_setopt(transfer, CURLOPT_LOW_SPEED_TIME, (long)FETCH_STALL_SECONDS);
    curl.easy_setopt(transfer, CURLOPT_WRITEFUNCTION, take);
    curl.easy_setopt(transfer, CURLOPT_WRITEDATA, receiver);
    curl.easy_setopt(transfer, CURLOPT_XFERINFOFUNCTION, proceed);
    curl.easy_setopt(transfer, CURLOPT_XFERINFODATA, receiver);
    curl.easy_setopt(transfer, CURLOPT_NOPROGRESS, 0L);
}

FetchResult system_fetch(const char *url, const FetchReceiver *receiver, Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    CURL *transfer = curl.usable ? curl.easy_init() : NULL;
    if (!transfer) {
        error_set(error, "libcurl.so.4 is not installed");
        return FETCH_FAILED;
    }
    configure(transfer, url, receiver);
    CURLcode code = curl.easy_perform(transfer);
    long status = 0;
    curl.easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &status);
    curl.easy_cleanup(transfer);
    if (status == 404)
        return FETCH_ABSENT;
    if (status != 0 && status != 200)
        error_set(error, "it answered with status %ld", status);
    else if (code != CURLE_OK)
        error_set(error, "%s", curl.easy_strerror(code));
    return status == 200 && code == CURLE_OK ? FETCH_DONE : FETCH_FAILED;
}
