// A small HTTP server for GET and HEAD, on libmicrohttpd.
//
//     http_listen ──► http_start ──► http_close
//
// Each connection has a thread, so a handler may wait. Their number and their idle time are
// limited. On loopback it answers only to names of loopback, which keeps out web pages that point
// a name of their own at this machine.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum {
    HTTP_OK = 200,
    HTTP_SEE_OTHER = 303,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_UNAVAILABLE = 503
};

typedef struct HttpServer HttpServer;
typedef struct HttpRequest HttpRequest;

// Runs on many threads at once. Without a reply, the connection is closed.
typedef void HttpHandler(void *context, HttpRequest *request, const char *path);

// Takes the port, and starts no thread. `address` is PORT, for loopback, or ADDRESS:PORT.
HttpServer *http_listen(const char *address, Error *error);
bool http_start(HttpServer *server, HttpHandler *handle, void *context, Error *error);
// Waits for the handlers that run. Accepts NULL.
void http_close(HttpServer *server);

// Such as "http://127.0.0.1:6060".
const char *http_origin(const HttpServer *server);
bool http_is_loopback(const HttpServer *server);

// The value of a query parameter, or NULL.
const char *http_parameter(const HttpRequest *request, const char *name);
// Whether the client has left, or the server is closing.
bool http_is_abandoned(const HttpRequest *request);
// Waits for this monotonic time. Returns false, with the request settled, if the client leaves or
// the server closes.
bool http_wait_until(HttpRequest *request, uint64_t time);

// A request takes one reply. The body is copied.
void http_reply(HttpRequest *request, unsigned status, const char *type, const void *body,
                size_t size);
void http_redirect(HttpRequest *request, const char *location);
// Replies with a line of plain text.
void http_reply_text(HttpRequest *request, unsigned status, const char *format, ...)
    PRINTF_LIKE(3, 4);
