#include "serve/viewer.h"

#include "os/desktop.h"
#include "serve/follower.h"
#include "serve/http.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum {
    SECRET_BYTES = 16,
    LARGEST_REPLY = 1900000
};

typedef struct {
    char digits[2 * SECRET_BYTES + 1];
} Secret;

struct Viewer {
    HttpServer *server;
    Secret token, ticket;
    atomic_bool ticket_is_used;
    atomic_uint percent;
    pthread_mutex_t lock; // guards the rest
    Follower followers[MERGE_SIDES];
    View *view;
};

// One request for a reply.
typedef struct {
    Viewer *viewer;
    HttpRequest *request;
    bool is_abandoned;
} Question;

static bool make_secret(Secret *secret, Error *error) {
    uint8_t bytes[SECRET_BYTES];
    if (!os_desktop_random(bytes, sizeof bytes))
        return error_set(error, "the system gives no random bytes for the viewer's token.");
    for (size_t index = 0; index < SECRET_BYTES; index++)
        snprintf(secret->digits + 2 * index, 3, "%02x", bytes[index]);
    return true;
}

// The time taken says nothing about where they differ.
static bool knows_secret(const char *given, const Secret *secret) {
    if (!given || strlen(given) != strlen(secret->digits))
        return false;
    volatile unsigned difference = 0;
    for (size_t index = 0; given[index]; index++)
        difference |= (unsigned)(given[index] ^ secret->digits[index]);
    return difference == 0;
}

static const char *parameter(void *context, const char *name) {
    return http_parameter(((Question *)context)->request, name);
}

static void note_progress(void *context, double done) {
    ((Question *)context)->viewer->percent = (unsigned)(100 * done);
}

static bool is_abandoned(void *context) {
    Question *question = context;
    question->is_abandoned = question->is_abandoned || http_is_abandoned(question->request);
    return question->is_abandoned;
}

static void follow(Viewer *viewer) {
    for (int side = 0; side < MERGE_SIDES; side++) {
        ViewTape stale;
        if (follower_poll(&viewer->followers[side], &stale)) {
            view_replace_tape(viewer->view, side, &viewer->followers[side].tape);
            follower_close(&stale);
        }
    }
}

// Tapes change only when the page asks about them, so the replies for one screen agree.
static void answer(Viewer *viewer, HttpRequest *request, const char *topic) {
    Question question = {viewer, request, false};
    ViewRequest asked = {
        parameter,
        &question,
        {.report = note_progress, .context = &question, .is_abandoned = is_abandoned},
        LARGEST_REPLY};
    Buffer reply = {0};
    Error error;
    pthread_mutex_lock(&viewer->lock);
    viewer->percent = 0;
    if (strcmp(topic, "tape") == 0)
        follow(viewer);
    bool answered =
        !is_abandoned(&question) && view_reply(viewer->view, topic, &asked, &reply, &error);
    pthread_mutex_unlock(&viewer->lock);
    if (question.is_abandoned)
        http_reply_text(request, HTTP_UNAVAILABLE, "stopped before the answer was ready.");
    else if (answered)
        http_reply(request, HTTP_OK, "application/json", reply.bytes, reply.size);
    else
        http_reply_text(request, HTTP_BAD_REQUEST, "%s", error.message);
    buffer_free(&reply);
}

static void send_page(HttpRequest *request) {
    Buffer page = {0};
    view_page(&page, NULL);
    http_reply(request, HTTP_OK, "text/html; charset=utf-8", page.bytes, page.size);
    buffer_free(&page);
}

static void send_progress(const Viewer *viewer, HttpRequest *request) {
    char number[16];
    snprintf(number, sizeof number, "%u", viewer->percent);
    http_reply(request, HTTP_OK, "application/json", number, strlen(number));
}

static void handle(void *context, HttpRequest *request, const char *path) {
    Viewer *viewer = context;
    const char *topic = strncmp(path, "/api/", strlen("/api/")) == 0 ? path + strlen("/api/") : "";
    if (knows_secret(http_parameter(request, "ticket"), &viewer->ticket) &&
        !atomic_exchange(&viewer->ticket_is_used, true)) {
        char *url = viewer_url(viewer);
        http_redirect(request, url);
        free(url);
    } else if (!knows_secret(http_parameter(request, "token"), &viewer->token)) {
        http_reply_text(
            request, HTTP_FORBIDDEN,
            "this viewer needs its token. Open the whole URL that 'heaptape view' printed.");
    } else if (strcmp(path, "/") == 0) {
        send_page(request);
    } else if (strcmp(topic, "progress") == 0) {
        send_progress(viewer, request);
    } else if (view_has_topic(topic)) {
        answer(viewer, request, topic);
    } else {
        http_reply_text(request, HTTP_NOT_FOUND, "there is no such page.");
    }
}

static bool open_tapes(Viewer *viewer, const ViewerOptions *options, Error *error) {
    ViewSetup setup = {.base = options->base, .sources = options->sources};
    for (int side = 0; side < MERGE_SIDES && options->paths[side]; side++) {
        if (!follower_open(&viewer->followers[side], options->paths[side], &options->progress,
                           error))
            return false;
        setup.tapes[side] = viewer->followers[side].tape;
    }
    viewer->view = view_new(&setup);
    return true;
}

Viewer *viewer_start(const ViewerOptions *options, Error *error) {
    Viewer *viewer = memory_zeroed(1, sizeof *viewer);
    pthread_mutex_init(&viewer->lock, NULL);
    viewer->server = http_listen(options->port, error);
    if (viewer->server && make_secret(&viewer->token, error) &&
        make_secret(&viewer->ticket, error) && open_tapes(viewer, options, error) &&
        http_start(viewer->server, handle, viewer, error))
        return viewer;
    viewer_stop(viewer);
    return NULL;
}

void viewer_stop(Viewer *viewer) {
    http_close(viewer->server);
    if (viewer->view)
        view_free(viewer->view);
    for (int side = 0; side < MERGE_SIDES; side++)
        follower_close(&viewer->followers[side].tape);
    pthread_mutex_destroy(&viewer->lock);
    free(viewer);
}

char *viewer_url(const Viewer *viewer) {
    return memory_format("%s/?token=%s", http_origin(viewer->server), viewer->token.digits);
}

char *viewer_ticket_url(const Viewer *viewer) {
    return memory_format("%s/?ticket=%s", http_origin(viewer->server), viewer->ticket.digits);
}
