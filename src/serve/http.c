#include "serve/http.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "os/library.h"
#include "os/network.h"
#include "os/os.h"

#include <microhttpd.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    LIBRARY_VERSION = 12,
    MOST_CONNECTIONS = 64,
    IDLE_SECONDS = 10,
    HOST_SIZE = 256,
    REQUEST_MEMORY = 256 << 10 // which limits the length of a URL
};

// In microseconds.
enum {
    WAITING_STEP = 20000,
    SHORT_WAIT = 1000000, // is seen through, as some clients shut their side once they have asked
    LAST_REPLIES = 500000 // the time that they get when the server closes
};

struct HttpServer {
    OsListener listener;
    char host[HOST_SIZE]; // as the user named it
    char *origin;
    struct MHD_Daemon *daemon;
    HttpHandler *handle;
    void *context;
    _Atomic bool closing;
    _Atomic unsigned unfinished; // requests
};

struct HttpRequest {
    const HttpServer *server;
    struct MHD_Connection *connection;
    enum MHD_Result outcome;
    const char *location;
};

// Loaded on demand: the library brings in TLS, which would slow every start.
static struct {
    __typeof__(MHD_start_daemon) *start_daemon;
    __typeof__(MHD_stop_daemon) *stop_daemon;
    __typeof__(MHD_lookup_connection_value) *lookup_connection_value;
    __typeof__(MHD_get_connection_info) *get_connection_info;
    __typeof__(MHD_create_response_from_buffer) *create_response_from_buffer;
    __typeof__(MHD_add_response_header) *add_response_header;
    __typeof__(MHD_queue_response) *queue_response;
    __typeof__(MHD_destroy_response) *destroy_response;
} library;

#define BIND(name) ((library.name = os_library_find(handle, "MHD_" #name)) != NULL)

static bool load_library(Error *error) {
    Error cause = {"it lacks a function"};
    void *handle = os_library_load("microhttpd", LIBRARY_VERSION, &cause);
    return (handle && BIND(start_daemon) && BIND(stop_daemon) && BIND(lookup_connection_value) &&
            BIND(get_connection_info) && BIND(create_response_from_buffer) &&
            BIND(add_response_header) && BIND(queue_response) && BIND(destroy_response)) ||
           error_set(error, "cannot load libmicrohttpd, which serves HTTP: %s. Install it.",
                     cause.message);
}

// Copies the host out of HOST[:PORT] or [HOST][:PORT], and returns what follows it, or NULL.
static const char *take_host(const char *text, char host[HOST_SIZE]) {
    bool bracketed = *text == '[';
    text += bracketed;
    size_t length = strcspn(text, bracketed ? "]" : ":");
    if (length == 0 || length >= HOST_SIZE || (bracketed && !text[length]))
        return NULL;
    snprintf(host, HOST_SIZE, "%.*s", (int)length, text);
    return text + length + bracketed;
}

static bool parse_port(const char *text, uint16_t *port) {
    uint64_t number;
    bool parsed = units_parse_count(text, 0, UINT16_MAX, &number);
    *port = (uint16_t)number;
    return parsed;
}

static bool parse_address(const char *text, char host[HOST_SIZE], uint16_t *port, Error *error) {
    snprintf(host, HOST_SIZE, "127.0.0.1");
    if (parse_port(text, port))
        return true;
    const char *rest = take_host(text, host);
    return (rest && *rest == ':' && parse_port(rest + 1, port)) ||
           error_set(error,
                     "'%s' is not [ADDRESS:]PORT. Write 6060 for this machine alone, 0 for any "
                     "free port, or 0.0.0.0:6060 or [::]:6060 for the whole network.",
                     text);
}

HttpServer *http_listen(const char *address, Error *error) {
    HttpServer *server = memory_zeroed(1, sizeof *server);
    OsListener *listener = &server->listener;
    uint16_t port;
    Error cause;
    if (!parse_address(address, server->host, &port, error) || !load_library(error) ||
        !(os_listen(listener, server->host, port, &cause) ||
          error_set(error, "cannot listen on port %u of %s: %s", port, server->host,
                    cause.message))) {
        free(server);
        return NULL;
    }
    server->origin =
        memory_format(strchr(listener->address, ':') ? "http://[%s]:%u" : "http://%s:%u",
                      listener->address, listener->port);
    return server;
}

// Any port will do, since a tunnel may have another. A browser always sends the header.
static bool is_for_us(const HttpRequest *request) {
    const char *header =
        library.lookup_connection_value(request->connection, MHD_HEADER_KIND, "Host");
    if (!request->server->listener.is_loopback || !header)
        return true;
    char host[HOST_SIZE];
    uint16_t port;
    const char *rest = take_host(header, host);
    return rest && (!*rest || (*rest == ':' && parse_port(rest + 1, &port))) &&
           (os_address_is_loopback(host) || strcasecmp(host, "localhost") == 0 ||
            strcasecmp(host, request->server->host) == 0);
}

// The reply comes before any body is read, so the library closes the connection after it.
static enum MHD_Result dispatch(void *context, struct MHD_Connection *connection, const char *path,
                                const char *method, const char *version, const char *upload,
                                size_t *upload_size, // NOLINT(readability-non-const-parameter)
                                void **state) {
    (void)version, (void)upload, (void)upload_size;
    HttpServer *server = *state = context;
    server->unfinished++;
    HttpRequest request = {server, connection, MHD_NO, NULL};
    if (!is_for_us(&request))
        http_reply_text(&request, HTTP_FORBIDDEN,
                        "this server is for its own machine. Ask for it as %s.", server->origin);
    else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        http_reply_text(&request, HTTP_BAD_METHOD, "this server takes only GET and HEAD.");
    else
        server->handle(server->context, &request, path);
    return request.outcome;
}

static void finish(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode cause) {
    (void)connection, (void)cause;
    HttpServer *server = context;
    if (*state)
        server->unfinished--;
    *state = NULL;
}

bool http_start(HttpServer *server, HttpHandler *handle, void *context, Error *error) {
    server->handle = handle;
    server->context = context;
    server->daemon = library.start_daemon(
        MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_AUTO, 0, NULL,
        NULL, dispatch, server, MHD_OPTION_LISTEN_SOCKET, (MHD_socket)server->listener.socket,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_MEMORY,
        MHD_OPTION_NOTIFY_COMPLETED, finish, server, MHD_OPTION_END);
    if (server->daemon)
        return true;
    server->listener.socket = -1; // the library has closed it
    return error_set(error, "cannot start serving at %s: threads or descriptors have run out.",
                     server->origin);
}

void http_close(HttpServer *server) {
    if (!server)
        return;
    server->closing = true;
    for (uint64_t end = os_monotonic_time() + LAST_REPLIES;
         server->unfinished > 0 && os_monotonic_time() < end;)
        os_sleep(WAITING_STEP);
    if (server->daemon)
        library.stop_daemon(server->daemon);
    else if (server->listener.socket >= 0)
        os_socket_close(server->listener.socket);
    free(server->origin);
    free(server);
}

const char *http_origin(const HttpServer *server) {
    return server->origin;
}

bool http_is_loopback(const HttpServer *server) {
    return server->listener.is_loopback;
}

const char *http_parameter(const HttpRequest *request, const char *name) {
    return library.lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

bool http_is_abandoned(const HttpRequest *request) {
    const union MHD_ConnectionInfo *connection =
        library.get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    return request->server->closing || os_socket_is_abandoned(connection->connect_fd);
}

bool http_wait_until(HttpRequest *request, uint64_t time) {
    for (uint64_t now; (now = os_monotonic_time()) < time;) {
        if (request->server->closing) {
            http_reply_text(request, HTTP_UNAVAILABLE, "stopped before the answer was ready.");
            return false;
        }
        if (time - now > SHORT_WAIT && !request->server->closing && http_is_abandoned(request))
            return false;
        os_sleep(MIN_OF(time - now, WAITING_STEP));
    }
    return true;
}

void http_reply(HttpRequest *request, unsigned status, const char *type, const void *body,
                size_t size) {
    struct MHD_Response *response =
        library.create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return;
    library.add_response_header(response, "Content-Type", type);
    library.add_response_header(response, "X-Content-Type-Options", "nosniff");
    library.add_response_header(response, "Cache-Control", "no-store");
    library.add_response_header(response, "X-Frame-Options", "DENY");
    if (request->location)
        library.add_response_header(response, "Location", request->location);
    if (status == HTTP_BAD_METHOD)
        library.add_response_header(response, "Allow", "GET, HEAD");
    // With this, `go tool pprof` shows the text of an error.
    if (status != HTTP_OK)
        library.add_response_header(response, "X-Go-Pprof", "1");
    request->outcome = library.queue_response(request->connection, status, response);
    library.destroy_response(response);
}

void http_redirect(HttpRequest *request, const char *location) {
    request->location = location;
    http_reply(request, HTTP_SEE_OTHER, "text/plain", "", 0);
}

void http_reply_text(HttpRequest *request, unsigned status, const char *format, ...) {
    Error text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.message, sizeof text.message, format, arguments);
    va_end(arguments);
    char *printable = text_printable(text.message);
    char *line = memory_format("heaptape: %s\n", printable);
    http_reply(request, status, "text/plain; charset=utf-8", line, strlen(line));
    free(line);
    free(printable);
}
