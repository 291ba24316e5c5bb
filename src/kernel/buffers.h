// The kernel's ring buffers, one for each processor, read as one stream in order of time.
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

#include <linux/perf_event.h>

// What starts each sample, and ends each other record.
#define BUFFERS_SAMPLE_HEAD (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

typedef struct {
    int cpu, descriptor;
    struct perf_event_mmap_page *page;
    uint64_t head, tail;
    uint64_t time; // of the record at `tail`
} PerfBuffer;

// Zero has none.
typedef struct {
    ARRAY_OF(PerfBuffer) all;
    size_t size;  // of each
    Buffer whole; // a record that wraps around
} PerfBuffers;

typedef struct {
    uint32_t type, misc;
    uint64_t id, time;
    uint32_t pid, tid;
    Cursor body; // all else
} PerfRecord;

// Sets what all events must agree on, and opens one. Returns -1 and sets errno on failure.
int buffers_open_event(struct perf_event_attr attributes, int pid, int cpu);

// Takes smaller ones where so much memory may not be locked. Sets errno on failure.
bool buffers_open(PerfBuffers *buffers, size_t size);
void buffers_close(PerfBuffers *buffers);

// Waits until one is a quarter full, or `wake` can be read, or the time is over.
void buffers_wait(const PerfBuffers *buffers, int wake, int milliseconds);
// Visits the records up to a time.
void buffers_read(PerfBuffers *buffers, uint64_t until,
                  void (*visit)(void *context, PerfRecord *record), void *context);

static inline uint64_t buffers_word(Cursor *body) {
    Cursor bytes = cursor_take(body, sizeof(uint64_t));
    return body->failed ? 0 : *(const uint64_t *)bytes.next;
}
