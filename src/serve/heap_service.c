#include "serve/heap_service.h"

#include "base/units.h"
#include "export/export.h"
#include "os/os.h"
#include "query/diff.h"
#include "record/sums.h"

#include <pthread.h>

enum {
    SECOND = 1000000,
    LONGEST_WAIT = 3 * SECOND, // for the collector's rest, if an older profile will do
    MOST_DELTAS = 4,           // each holds on to a heap
    MOST_DELTA_SECONDS = 3600
};

// The live blocks at one moment. Nothing but `users` changes once it is made.
typedef struct {
    _Atomic unsigned users;
    uint64_t asked; // monotonic time; it has every event before that
    Tape *tape;
    QueryResult result;
    Buffer profile;
} Heap;

struct HeapService {
    ControlLink link;
    Query query;
    _Atomic unsigned deltas;

    // Guarded by the lock, which is held while the collector is asked.
    pthread_mutex_t lock;
    Heap *latest; // or NULL
    uint64_t rest_end;
};

static void let_go(Heap *heap) {
    if (!heap || --heap->users > 0)
        return;
    query_result_free(&heap->result);
    tape_close(heap->tape);
    buffer_free(&heap->profile);
    free(heap);
}

HeapService *heap_service_new(const ControlLink *link) {
    HeapService *service = memory_zeroed(1, sizeof *service);
    service->link = *link;
    query_init(&service->query);
    export_prepare(&(Export){.format = &export_pprof}, &service->query, &(Error){{0}});
    pthread_mutex_init(&service->lock, NULL);
    return service;
}

void heap_service_free(HeapService *service) {
    if (!service)
        return;
    let_go(service->latest);
    query_free(&service->query);
    pthread_mutex_destroy(&service->lock);
    free(service);
}

static bool renew(HeapService *service, Error *error) {
    uint64_t asked = os_monotonic_time();
    Sums sums;
    QueryResult result;
    bool answered = sums_fetch(&service->link, &sums, error) &&
                    query_run(sums.tape, &service->query, &result, error);
    service->rest_end = sums.rest_end;
    if (!answered) {
        tape_close(sums.tape);
        if (sums.ended)
            error_set(error, "the recording has ended.");
        return false;
    }
    let_go(service->latest);
    Heap *heap = service->latest = memory_zeroed(1, sizeof *heap);
    *heap = (Heap){.users = 1, .asked = asked, .tape = sums.tape, .result = result};
    export_pprof_to_memory(&service->query, &heap->result, &heap->profile);
    return true;
}

// Returns the heap as it is from now on; or the last one, rather than wait more than `patience`.
// Returns NULL once the request is settled in another way.
static Heap *obtain(HeapService *service, HttpRequest *request, uint64_t patience) {
    uint64_t arrival = os_monotonic_time(), rest_end;
    Heap *heap = NULL;
    Error error;
    do {
        pthread_mutex_lock(&service->lock);
        uint64_t now = os_monotonic_time();
        rest_end = service->rest_end;
        bool rests = now < rest_end;
        bool will_do = service->latest &&
                       (service->latest->asked >= arrival || (rests && rest_end - now > patience));
        bool failed = !will_do && !rests && !renew(service, &error);
        if (will_do || (!rests && !failed)) {
            heap = service->latest;
            heap->users++;
        }
        pthread_mutex_unlock(&service->lock);
        if (failed) {
            http_reply_text(request, HTTP_UNAVAILABLE, "%s", error.message);
            return NULL;
        }
    } while (!heap && http_wait_until(request, rest_end));
    return heap;
}

static void reply_with_profile(HttpRequest *request, const Buffer *profile) {
    http_reply(request, HTTP_OK, "application/octet-stream", profile->bytes, profile->size);
}

static void answer_heap(HeapService *service, HttpRequest *request) {
    Heap *heap = obtain(service, request, LONGEST_WAIT);
    if (heap)
        reply_with_profile(request, &heap->profile);
    let_go(heap);
}

static void subtract(const Query *query, const Heap *newer, const Heap *older, Buffer *profile) {
    Diff diff;
    diff_build(&diff, (const QueryResult *[]){&newer->result, &older->result},
               (const char *[]){"at the end", "at the start"}, query);
    diff.merge.catalog.settings.extent = TAPE_SNAPSHOT;
    diff.merge.catalog.started = newer->result.catalog->started;
    diff.result.tally.window =
        (Window){.from = older->result.tally.window.to, .to = newer->result.tally.window.to};
    export_pprof_to_memory(query, &diff.result, profile);
    diff_free(&diff);
}

static void answer_delta(HeapService *service, HttpRequest *request, uint64_t duration) {
    Heap *older = obtain(service, request, UINT64_MAX);
    Heap *newer = older && http_wait_until(request, os_monotonic_time() + duration)
                      ? obtain(service, request, UINT64_MAX)
                      : NULL;
    if (newer) {
        Buffer profile = {0};
        subtract(&service->query, newer, older, &profile);
        reply_with_profile(request, &profile);
        buffer_free(&profile);
    }
    let_go(older);
    let_go(newer);
}

static void consider_delta(HeapService *service, HttpRequest *request, const char *text) {
    uint64_t seconds;
    if (!units_parse_count(text, 1, MOST_DELTA_SECONDS, &seconds)) {
        http_reply_text(request, HTTP_BAD_REQUEST, "seconds must be a whole number from 1 to %d.",
                        MOST_DELTA_SECONDS);
        return;
    }
    if (++service->deltas <= MOST_DELTAS)
        answer_delta(service, request, seconds * SECOND);
    else
        http_reply_text(request, HTTP_TOO_MANY_REQUESTS,
                        "%d requests with seconds are under way. Ask again later.", MOST_DELTAS);
    service->deltas--;
}

void heap_service_answer(void *context, HttpRequest *request, const char *path) {
    const char *debug = http_parameter(request, "debug");
    const char *seconds = http_parameter(request, "seconds");
    if (strcmp(path, HEAP_SERVICE_PATH) != 0)
        http_reply_text(request, HTTP_NOT_FOUND,
                        "the only profile here is the live heap, at " HEAP_SERVICE_PATH);
    else if (debug && debug[strspn(debug, "0")])
        http_reply_text(request, HTTP_BAD_REQUEST,
                        "the profile has no text form. Leave out debug, and read it with "
                        "'go tool pprof -top URL'.");
    else if (seconds && *seconds)
        consider_delta(context, request, seconds);
    else
        answer_heap(context, request);
}
