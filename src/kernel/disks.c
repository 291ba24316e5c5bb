// A request is made in the thread that wants it, but completes in an interrupt, and may have grown
// by then. So a completion ends the requests whose first sectors it covers.
#include "kernel/tracker.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_REQUESTS = 8192, // under way
    SECTOR = 512,
    MINOR_BITS = 20
};

static const char *name_device(Tracker *tracker, uint32_t device) {
    if (map_get(&tracker->devices, device) == 0) {
        char path[64], target[512] = "";
        snprintf(path, sizeof path, "/sys/dev/block/%u:%u", device >> MINOR_BITS,
                 device & ((1U << MINOR_BITS) - 1));
        const char *name =
            text_base_name(readlink(path, target, sizeof target - 1) > 0 ? target : path);
        map_set(&tracker->devices, device, string_pool_add(&tracker->names, name, strlen(name)));
    }
    return string_pool_text(&tracker->names, map_get(&tracker->devices, device));
}

// The letters are those of blktrace.
static const char *name_operation(uint64_t letters, uint64_t sectors) {
    char text[sizeof letters + 1] = "";
    memcpy(text, &letters, sizeof letters);
    return sectors == 0        ? "flush"
           : strchr(text, 'D') ? "discard"
           : strchr(text, 'W') ? "write"
           : strchr(text, 'R') ? "read"
                               : "other";
}

static void drop(Tracker *tracker, size_t index) {
    DiskRequest *requests = tracker->requests.items;
    free(requests[index].stack.frames.items);
    memmove(requests + index, requests + index + 1,
            (--tracker->requests.count - index) * sizeof *requests);
}

void disks_request(Tracker *tracker, const Task *task, const Source *source, const Sample *sample) {
    if (tracker->requests.count == MOST_REQUESTS) {
        drop(tracker, 0);
        tracker->lost_requests++;
    }
    uint64_t sectors = sample_field(sample, source->fields[FIELD_SECTORS], sizeof(uint32_t));
    DiskRequest request = {
        .event = tracker_event(task, KERNEL_SPAN, sample->time),
        .device = sample_field(sample, source->fields[FIELD_DEVICE], sizeof(uint32_t)),
        .sector = sample_field(sample, source->fields[FIELD_SECTOR], sizeof(uint64_t))};
    request.event.table = TAPE_DISK;
    request.event.size = sectors;
    request.event.device = name_device(tracker, (uint32_t)request.device);
    request.event.label = name_operation(
        sample_field(sample, source->fields[FIELD_OPERATION], sizeof(uint64_t)), sectors);
    sample_kernel_stack(sample, &request.stack);
    tracker_walk(tracker, task, sample, TAPE_DISK, &request.stack);
    ARRAY_PUSH(tracker->requests, request);
}

void disks_complete(Tracker *tracker, const Source *source, const Sample *sample) {
    uint64_t device = sample_field(sample, source->fields[FIELD_DEVICE], sizeof(uint32_t));
    uint64_t first = sample_field(sample, source->fields[FIELD_SECTOR], sizeof(uint64_t));
    uint64_t sectors = sample_field(sample, source->fields[FIELD_SECTORS], sizeof(uint32_t));
    bool is_written = false;
    for (size_t index = 0; index < tracker->requests.count;) {
        DiskRequest *request = &tracker->requests.items[index];
        KernelEvent event = request->event;
        if (request->device != device ||
            (event.size == 0 ? sectors != 0 : request->sector - first >= sectors)) {
            index++;
            continue;
        }
        event.length = sample->time - MIN_OF(event.time, sample->time);
        event.time = sample->time;
        event.size = sectors * SECTOR;
        event.detail =
            (uint32_t)(0 - sample_field(sample, source->fields[FIELD_ERROR], sizeof(uint32_t)));
        // Requests that have been joined count as the first, but each flush as itself.
        if (!is_written || sectors == 0)
            batch_add(&tracker->batch, event, &request->stack);
        is_written = true;
        drop(tracker, index);
    }
}

void disks_forget(Tracker *tracker, uint32_t image) {
    for (size_t index = tracker->requests.count; index-- > 0;)
        if (image == 0 || tracker->requests.items[index].event.image == image)
            drop(tracker, index);
}
