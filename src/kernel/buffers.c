#include "kernel/buffers.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    LEAST_SIZE = 64 << 10,
    HEAD_WORDS = 3
};

int buffers_open_event(struct perf_event_attr attributes, int pid, int cpu) {
    attributes.size = sizeof attributes;
    attributes.sample_type |= BUFFERS_SAMPLE_HEAD;
    attributes.sample_id_all = attributes.use_clockid = attributes.exclude_hv = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    return (int)syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

// Each belongs to an idle event of this process, so it lasts whichever programs end.
static bool open_all(PerfBuffers *buffers) {
    struct perf_event_attr owner = {.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .watermark = 1,
                                    .wakeup_watermark = (uint32_t)(buffers->size / 4)};
    for (int cpu = 0, count = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < count; cpu++) {
        PerfBuffer buffer = {.cpu = cpu, .descriptor = buffers_open_event(owner, 0, cpu)};
        if (buffer.descriptor < 0 && errno == ENODEV) // it is offline
            continue;
        if (buffer.descriptor < 0)
            return false;
        buffer.page = mmap(NULL, PAGE + buffers->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                           buffer.descriptor, 0);
        if (buffer.page == MAP_FAILED) {
            close(buffer.descriptor);
            errno = ENOMEM;
            return false;
        }
        ARRAY_PUSH(buffers->all, buffer);
    }
    return buffers->all.count > 0;
}

bool buffers_open(PerfBuffers *buffers, size_t size) {
    for (;; size /= 2) {
        buffers->size = size;
        if (open_all(buffers))
            return true;
        int cause = errno;
        buffers_close(buffers);
        errno = cause;
        if (cause != ENOMEM || size <= LEAST_SIZE)
            return false;
    }
}

void buffers_close(PerfBuffers *buffers) {
    for (size_t index = 0; index < buffers->all.count; index++) {
        munmap(buffers->all.items[index].page, PAGE + buffers->size);
        close(buffers->all.items[index].descriptor);
    }
    free(buffers->all.items);
    buffer_free(&buffers->whole);
    *buffers = (PerfBuffers){0};
}

void buffers_wait(const PerfBuffers *buffers, int wake, int milliseconds) {
    size_t count = buffers->all.count;
    struct pollfd *waits = memory_zeroed(count + 1, sizeof *waits);
    for (size_t index = 0; index <= count; index++)
        waits[index] =
            (struct pollfd){index < count ? buffers->all.items[index].descriptor : wake, POLLIN, 0};
    poll(waits, count + 1, milliseconds);
    free(waits);
}

static const uint8_t *bytes_at(const PerfBuffers *buffers, const PerfBuffer *buffer,
                               uint64_t position) {
    return (const uint8_t *)buffer->page + PAGE + (position & (buffers->size - 1));
}

//     sample   | header | id | pid, tid | time | body |
//     other    | header | body | pid, tid | time | id |
static void find_time(const PerfBuffers *buffers, PerfBuffer *buffer) {
    buffer->time = UINT64_MAX;
    if (buffer->tail == buffer->head)
        return;
    const struct perf_event_header *header = (const void *)bytes_at(buffers, buffer, buffer->tail);
    size_t place = header->type == PERF_RECORD_SAMPLE ? HEAD_WORDS * sizeof(uint64_t)
                                                      : header->size - 2 * sizeof(uint64_t);
    buffer->time = *(const uint64_t *)bytes_at(buffers, buffer, buffer->tail + place);
}

static PerfRecord take_record(PerfBuffers *buffers, PerfBuffer *buffer) {
    const uint8_t *bytes = bytes_at(buffers, buffer, buffer->tail);
    struct perf_event_header header = *(const struct perf_event_header *)bytes;
    size_t room = buffers->size - (buffer->tail & (buffers->size - 1));
    if (header.size > room) {
        buffers->whole.size = 0;
        buffer_put(&buffers->whole, bytes, room);
        buffer_put(&buffers->whole, bytes_at(buffers, buffer, 0), header.size - room);
        bytes = buffers->whole.bytes;
    }
    buffer->tail += header.size;
    const uint64_t *words = (const uint64_t *)bytes + 1;
    size_t count = header.size / sizeof *words - 1 - HEAD_WORDS;
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    uint64_t ids = words[is_sample ? 1 : count];
    return (PerfRecord){
        .type = header.type,
        .misc = header.misc,
        .id = words[is_sample ? 0 : count + 2],
        .time = buffer->time,
        .pid = (uint32_t)ids,
        .tid = (uint32_t)(ids >> 32),
        .body = cursor_over(words + (is_sample ? HEAD_WORDS : 0), count * sizeof *words)};
}

void buffers_read(PerfBuffers *buffers, uint64_t until,
                  void (*visit)(void *context, PerfRecord *record), void *context) {
    ARRAY_OF(PerfBuffer *) busy = {0};
    for (size_t index = 0; index < buffers->all.count; index++) {
        PerfBuffer *buffer = &buffers->all.items[index];
        buffer->head = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
        find_time(buffers, buffer);
        if (buffer->time <= until)
            ARRAY_PUSH(busy, buffer);
    }
    while (busy.count > 0) {
        size_t earliest = 0;
        for (size_t index = 1; index < busy.count; index++)
            earliest = busy.items[index]->time < busy.items[earliest]->time ? index : earliest;
        PerfBuffer *buffer = busy.items[earliest];
        PerfRecord record = take_record(buffers, buffer);
        visit(context, &record);
        __atomic_store_n(&buffer->page->data_tail, buffer->tail, __ATOMIC_RELEASE);
        find_time(buffers, buffer);
        if (buffer->time > until)
            busy.items[earliest] = busy.items[--busy.count];
    }
    free((void *)busy.items);
}
