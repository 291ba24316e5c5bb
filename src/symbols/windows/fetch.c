#include "base/memory.h"
#include "os/windows/wide.h"
#include "symbols/system.h"

#include <pthread.h>
#include <windows.h>
#include <winhttp.h>

enum {
    PIECE_SIZE = 65536
};

// Loaded on demand: the library brings in TLS, which would slow every start.
static struct {
    __typeof__(WinHttpOpen) *Open;
    __typeof__(WinHttpSetTimeouts) *SetTimeouts;
    __typeof__(WinHttpCrackUrl) *CrackUrl;
    __typeof__(WinHttpConnect) *Connect;
    __typeof__(WinHttpOpenRequest) *OpenRequest;
    __typeof__(WinHttpSendRequest) *SendRequest;
    __typeof__(WinHttpReceiveResponse) *ReceiveResponse;
    __typeof__(WinHttpQueryHeaders) *QueryHeaders;
    __typeof__(WinHttpReadData) *ReadData;
    __typeof__(WinHttpCloseHandle) *CloseHandle;
    bool usable;
} http;

#define BIND(library, name) ((http.name = (void *)GetProcAddress(library, "WinHttp" #name)) != NULL)

static void load_library(void) {
    HMODULE library = LoadLibraryExW(L"winhttp.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    http.usable = library && BIND(library, Open) && BIND(library, SetTimeouts) &&
                  BIND(library, CrackUrl) && BIND(library, Connect) && BIND(library, OpenRequest) &&
                  BIND(library, SendRequest) && BIND(library, ReceiveResponse) &&
                  BIND(library, QueryHeaders) && BIND(library, ReadData) &&
                  BIND(library, CloseHandle);
}

// The system has no words for WinHTTP's own codes.
static FetchResult fail(Error *error) {
    DWORD code = GetLastError();
    const char *cause = code == ERROR_WINHTTP_TIMEOUT             ? "it did not answer in time"
                        : code == ERROR_WINHTTP_NAME_NOT_RESOLVED ? "its name is unknown"
                        : code == ERROR_WINHTTP_SECURE_FAILURE    ? "its certificate is not trusted"
                        : code == ERROR_WINHTTP_INVALID_URL       ? "the URL is malformed"
                                                                  : "the connection failed";
    error_set(error, "%s (error %lu)", cause, code);
    return FETCH_FAILED;
}

// 0 if the answer has no such number.
static uint64_t header_number(HINTERNET request, DWORD header) {
    wchar_t text[32];
    DWORD size = sizeof text;
    return http.QueryHeaders(request, header, NULL, text, &size, NULL) ? _wcstoui64(text, NULL, 10)
                                                                       : 0;
}

static FetchResult receive(HINTERNET request, const FetchReceiver *receiver, Error *error) {
    uint64_t total = header_number(request, WINHTTP_QUERY_CONTENT_LENGTH), done = 0;
    char piece[PIECE_SIZE];
    for (DWORD size = 1; size > 0; done += size) {
        if (!http.ReadData(request, piece, sizeof piece, &size))
            return fail(error);
        if (size > 0 && (!receiver->take(receiver->context, piece, size) ||
                         !receiver->proceed(receiver->context, total))) {
            error_set(error, "it was given up");
            return FETCH_FAILED;
        }
    }
    if (done >= total)
        return FETCH_DONE;
    error_set(error, "the file was cut short");
    return FETCH_FAILED;
}

static FetchResult ask(HINTERNET request, const FetchReceiver *receiver, Error *error) {
    if (!http.SendRequest(request, NULL, 0, NULL, 0, 0, 0) || !http.ReceiveResponse(request, NULL))
        return fail(error);
    uint64_t status = header_number(request, WINHTTP_QUERY_STATUS_CODE);
    if (status == HTTP_STATUS_OK)
        return receive(request, receiver, error);
    error_set(error, "it answered with status %u", (unsigned)status);
    return status == HTTP_STATUS_NOT_FOUND ? FETCH_ABSENT : FETCH_FAILED;
}

static FetchResult fetch_in(HINTERNET session, const wchar_t *url, const FetchReceiver *receiver,
                            Error *error) {
    wchar_t host[256];
    URL_COMPONENTS parts = {.dwStructSize = sizeof parts,
                            .lpszHostName = host,
                            .dwHostNameLength = COUNT_OF(host),
                            .dwUrlPathLength = (DWORD)-1};
    HINTERNET connection =
        http.CrackUrl(url, 0, 0, &parts) ? http.Connect(session, host, parts.nPort, 0) : NULL;
    if (!connection)
        return fail(error);
    DWORD flags = WINHTTP_FLAG_ESCAPE_DISABLE |
                  (parts.nScheme == INTERNET_SCHEME_HTTPS ? WINHTTP_FLAG_SECURE : 0);
    HINTERNET request =
        http.OpenRequest(connection, L"GET", parts.lpszUrlPath, NULL, NULL, NULL, flags);
    FetchResult result = request ? ask(request, receiver, error) : fail(error);
    if (request)
        http.CloseHandle(request);
    http.CloseHandle(connection);
    return result;
}

FetchResult system_fetch(const char *url, const FetchReceiver *receiver, Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    if (!http.usable) {
        error_set(error, "winhttp.dll cannot be loaded");
        return FETCH_FAILED;
    }
    HINTERNET session = http.Open(L"heaptape", WINHTTP_ACCESS_TYPE_AUTOMATIC_PROXY, NULL, NULL, 0);
    if (!session)
        return fail(error);
    http.SetTimeouts(session, 1000 * FETCH_CONNECT_SECONDS, 1000 * FETCH_CONNECT_SECONDS,
                     1000 * FETCH_STALL_SECONDS, 1000 * FETCH_STALL_SECONDS);
    wchar_t *wide_url = wide_from_text(url);
    FetchResult result = fetch_in(session, wide_url, receiver, error);
    free(wide_url);
    http.CloseHandle(session);
    return result;
}
