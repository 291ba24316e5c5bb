#include "kernel/tracker.h"

#include "kernel/proc.h"

#include <fcntl.h>
#include <string.h>

Task *tasks_find(const Tracker *tracker, uint32_t tid) {
    uint32_t place = map_get(&tracker->places, tid);
    return place ? tracker->tasks.items[place - 1] : NULL;
}

Task *tasks_find_of(const Tracker *tracker, uint32_t pid) {
    Task *first = tasks_find(tracker, pid);
    for (size_t index = 0; !first && index < tracker->tasks.count; index++)
        if (tracker->tasks.items[index]->image->pid == pid)
            first = tracker->tasks.items[index];
    return first;
}

Task *tasks_add(Tracker *tracker, uint32_t tid, Image *image, const char *name) {
    Task *task = memory_zeroed(1, sizeof *task);
    *task = (Task){.tid = tid, .image = image, .name = string_pool_keep(&tracker->names, name)};
    image->tasks++;
    ARRAY_PUSH(tracker->tasks, task);
    map_set(&tracker->places, tid, (uint32_t)tracker->tasks.count);
    return task;
}

// Returns a new string: the name, for a process that has gone.
static char *read_command(uint32_t pid, const char *name) {
    char text[WIRE_MAX_TEXT / 2];
    size_t length = proc_read(AT_FDCWD, text, sizeof text, "/proc/%u/cmdline", pid);
    for (size_t index = 0; index + 1 < length; index++)
        text[index] = (char)(text[index] ? text[index] : ' ');
    return memory_copy_text(length > 0 ? text : name);
}

Task *tasks_start_image(Tracker *tracker, KernelEvent start, uint32_t parent) {
    Image *image = memory_zeroed(1, sizeof *image);
    *image = (Image){.number = ++tracker->images, .pid = start.pid};
    Task *task = tasks_add(tracker, start.tid, image, start.name);
    KernelEvent event = tracker_event(task, start.kind, start.time);
    event.other = parent;
    event.text = read_command(start.pid, start.name);
    batch_add(&tracker->batch, event, NULL);
    return task;
}

void tasks_remove(Tracker *tracker, Task *task, uint64_t time) {
    waits_end(tracker, task, time);
    Image *image = task->image;
    if (--image->tasks == 0) {
        disks_forget(tracker, image->number);
        batch_add(&tracker->batch, tracker_event(task, KERNEL_END, time), NULL);
        code_map_free(&image->code);
        free(image);
    }
    uint32_t place = map_get(&tracker->places, task->tid);
    Task *last = tracker->tasks.items[place - 1] = tracker->tasks.items[--tracker->tasks.count];
    map_set(&tracker->places, last->tid, place);
    map_remove(&tracker->places, task->tid);
    free(task->wait.stack.frames.items);
    free(task);
}

void tasks_map(Tracker *tracker, const Task *task, const CodeMapping *mapping, uint64_t time) {
    CodeFile *file = code_files_find(&tracker->files, mapping);
    CodeRange range = {mapping->start, mapping->end, file ? code_file_bias(file, mapping) : 0,
                       file};
    const CodeRange *known = code_map_find(&task->image->code, range.start);
    // A change of protection comes as a new mapping.
    if (known && known->end >= range.end && known->file == file && known->bias == range.bias)
        return;
    bool is_program = task->image->code.count == 0;
    code_map_add(&task->image->code, range);
    KernelEvent event = tracker_event(task, KERNEL_MAP, time);
    event.module = memory_zeroed(1, sizeof *event.module);
    *event.module = (WireModule){.start = range.start,
                                 .end = range.end,
                                 .bias = range.bias,
                                 .first_mapping_end = range.end,
                                 .flags = is_program ? WIRE_MODULE_PROGRAM : 0};
    // Whether the allocator of a program is hooked is for its agent to say.
    if (is_program || (file && file->is_agent))
        event.module->flags |= WIRE_MODULE_ALLOCATOR_FOUND;
    if (file) {
        memcpy(event.module->build_id, file->build_id,
               event.module->build_id_size = file->build_id_size);
        event.text = memory_copy_text(mapping->path);
    }
    batch_add(&tracker->batch, event, NULL);
}

// The kernel ends it with NUL.
static const char *rest_as_text(const PerfRecord *record) {
    return (const char *)record->body.next;
}

static void take_mapping(Tracker *tracker, const Task *task, PerfRecord *record) {
    Cursor *body = &record->body;
    CodeMapping mapping = {.pid = task->tid, .start = buffers_word(body)};
    mapping.end = mapping.start + buffers_word(body);
    mapping.offset = buffers_word(body);
    buffers_word(body); // the device
    mapping.inode = buffers_word(body);
    cursor_take(body, 2 * sizeof(uint64_t)); // the inode's generation, the protection and the flags
    mapping.path = rest_as_text(record);
    tasks_map(tracker, task, &mapping, record->time);
}

static void take_fork(Tracker *tracker, const Task *parent, uint32_t pid, uint32_t tid,
                      uint64_t time) {
    Task *task = tasks_find(tracker, tid);
    if (task) // it was adopted meanwhile
        return;
    if (pid == parent->image->pid) {
        task = tasks_add(tracker, tid, parent->image, parent->name);
    } else if (tracker->options->follow_children) {
        KernelEvent start = {
            .kind = KERNEL_FORK, .pid = pid, .tid = tid, .time = time, .name = parent->name};
        task = tasks_start_image(tracker, start, parent->image->number);
        for (size_t index = 0; index < parent->image->code.count; index++)
            code_map_add(&task->image->code, parent->image->code.items[index]);
    }
    if (task)
        task->tap = parent->tap;
}

// Whichever thread called exec is the only one now, and has the id of the process.
static void take_exec(Tracker *tracker, PerfRecord *record) {
    Task *task = tasks_find_of(tracker, record->pid);
    if (!task && record->pid != tracker->launched)
        return;
    uint32_t tap = task ? task->tap : tracker->launch_tap, parent = task ? task->image->number : 0;
    if (tap != map_get(&tracker->taps.tap_by_id, record->id))
        return;
    for (size_t left = task ? task->image->tasks : 0; left > 0; left--)
        tasks_remove(tracker, tasks_find_of(tracker, record->pid), record->time);
    KernelEvent start = {.kind = KERNEL_EXEC,
                         .pid = record->pid,
                         .tid = record->pid,
                         .time = record->time,
                         .name = rest_as_text(record)};
    task = tasks_start_image(tracker, start, parent);
    task->tap = tap;
    task->wait.running_since = record->time;
    tracker->launched = 0;
}

// Each of these records starts with a pid, and another id.
void tasks_apply(Tracker *tracker, Task *task, PerfRecord *record) {
    uint64_t ids = buffers_word(&record->body);
    if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        take_exec(tracker, record);
    } else if (record->type == PERF_RECORD_COMM) {
        Task *named = tasks_find(tracker, (uint32_t)(ids >> 32));
        if (named)
            named->name = string_pool_keep(&tracker->names, rest_as_text(record));
    } else if (task && record->type == PERF_RECORD_MMAP2) {
        take_mapping(tracker, task, record);
    } else if (task && record->type == PERF_RECORD_FORK) {
        take_fork(tracker, task, (uint32_t)ids, (uint32_t)buffers_word(&record->body),
                  record->time);
    } else if (task && record->type == PERF_RECORD_EXIT) {
        tasks_remove(tracker, task, record->time);
    }
}
