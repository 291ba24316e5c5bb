#include "kernel/taps.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

static void close_tap(Taps *taps, Tap *tap) {
    for (size_t index = 0; index < tap->descriptors.count; index++) {
        int descriptor = tap->descriptors.items[index];
        uint64_t id = 0, count_and_lost[2] = {0};
        ioctl(descriptor, PERF_EVENT_IOC_DISABLE, 0);
        ioctl(descriptor, PERF_EVENT_IOC_ID, &id);
        const Source *source = taps_source(taps, id);
        if (read(descriptor, count_and_lost, sizeof count_and_lost) > 0 && source) {
            taps->cpu_time += source->kind == SOURCE_CPU ? count_and_lost[0] : 0;
            taps->lost += count_and_lost[1];
        }
        close(descriptor);
    }
    free(tap->descriptors.items);
}

static bool open_source(Taps *taps, Tap *tap, size_t source, int tid, bool from_exec) {
    struct perf_event_attr attributes = taps->sources->all.items[source].attributes;
    attributes.disabled = attributes.enable_on_exec = from_exec;
    for (size_t index = 0; index < taps->buffers->all.count; index++) {
        const PerfBuffer *buffer = &taps->buffers->all.items[index];
        int descriptor = buffers_open_event(attributes, tid, buffer->cpu);
        if (descriptor < 0)
            return false;
        ARRAY_PUSH(tap->descriptors, descriptor);
        uint64_t id;
        if (ioctl(descriptor, PERF_EVENT_IOC_ID, &id) != 0 ||
            ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, buffer->descriptor) != 0)
            return false;
        map_set(&taps->tap_by_id, id, tap->number);
        map_set(&taps->source_by_id, id, (uint32_t)source + 1);
    }
    return true;
}

uint32_t taps_open(Taps *taps, int tid, bool from_exec) {
    Tap tap = {.number = ++taps->opened};
    for (size_t source = 0; source < taps->sources->all.count; source++) {
        bool is_global = taps->sources->all.items[source].kind == SOURCE_COMPLETION;
        if (is_global == (tid == TAPS_MACHINE) &&
            !open_source(taps, &tap, source, tid, from_exec)) {
            int cause = errno;
            close_tap(taps, &tap);
            errno = cause;
            return 0;
        }
    }
    ARRAY_PUSH(taps->all, tap);
    return tap.number;
}

void taps_close_idle(Taps *taps) {
    for (size_t index = taps->all.count; index-- > 0;) {
        Tap *tap = &taps->all.items[index];
        struct pollfd first = {tap->descriptors.count ? tap->descriptors.items[0] : -1, 0, 0};
        if (poll(&first, 1, 0) == 1 && first.revents & POLLHUP) {
            close_tap(taps, tap);
            *tap = taps->all.items[--taps->all.count];
        }
    }
}

void taps_close_all(Taps *taps) {
    while (taps->all.count > 0)
        close_tap(taps, &taps->all.items[--taps->all.count]);
}

void taps_free(Taps *taps) {
    taps_close_all(taps);
    free(taps->all.items);
    map_free(&taps->tap_by_id);
    map_free(&taps->source_by_id);
}

const Source *taps_source(const Taps *taps, uint64_t id) {
    uint32_t number = map_get(&taps->source_by_id, id);
    return number ? &taps->sources->all.items[number - 1] : NULL;
}
