#include "kernel/tracker.h"

#include "base/units.h"

#include <time.h>

enum {
    NOTABLE_PART = 5,        // of the time on the CPU, if no sample stands for it
    NOTABLE_TIME = 50000000, // nanoseconds
    REPAIR_FACTOR = 2        // losses that go on are repaired ever more rarely
};

uint64_t tracker_now(const Tracker *tracker) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec - tracker->time_offset;
}

KernelEvent tracker_event(const Task *task, KernelEventKind kind, uint64_t time) {
    return (KernelEvent){.kind = kind,
                         .image = task->image->number,
                         .pid = task->image->pid,
                         .tid = task->tid,
                         .time = time,
                         .name = task->name};
}

static bool is_in_agent(const CodeMap *code, uint64_t address) {
    const CodeRange *range = code_map_find(code, address - 1);
    return range && range->file && range->file->is_agent;
}

// A hook that has passed a call on is no part of what follows. Where the agent itself runs or
// waits, it shows.
static void drop_hooks(const CodeMap *code, KernelStack *stack) {
    uint64_t *frames = stack->frames.items;
    size_t kept = stack->kernel_frames;
    if (kept == stack->frames.count || is_in_agent(code, frames[kept]))
        return;
    for (size_t index = kept; index < stack->frames.count; index++)
        if (!is_in_agent(code, frames[index]))
            frames[kept++] = frames[index];
    stack->frames.count = kept;
}

void tracker_walk(Tracker *tracker, const Task *task, const Sample *sample, TapeTable table,
                  KernelStack *stack) {
    WalkStart start = sample->start;
    start.tid = task->tid;
    start.code = &task->image->code;
    if (start.registers.known != 0)
        tracker->late_stacks[table] += walker_walk(tracker->walker, &start, stack);
    drop_hooks(start.code, stack);
}

static void add_instant(Tracker *tracker, const Task *task, const Source *source,
                        const Sample *sample) {
    KernelEvent event = tracker_event(task, KERNEL_SPAN, sample->time);
    event.table = source->kind == SOURCE_CPU ? TAPE_CPU : TAPE_TRACE;
    event.size = source->attributes.sample_period;
    event.label = source->name;
    tracker->sampled_time += event.table == TAPE_CPU ? event.size : 0;
    sample_kernel_stack(sample, &tracker->stack);
    tracker_walk(tracker, task, sample, event.table, &tracker->stack);
    batch_add(&tracker->batch, event, &tracker->stack);
}

static void take_sample(Tracker *tracker, Task *task, const Source *source, PerfRecord *record) {
    Sample sample = sample_read(record, source->kind != SOURCE_COMPLETION);
    if (source->kind == SOURCE_COMPLETION)
        disks_complete(tracker, source, &sample);
    else if (!task)
        return;
    else if (source->kind == SOURCE_SWITCH)
        waits_sample(tracker, task, &sample);
    else if (source->kind == SOURCE_WAKING)
        waits_wake(tracker, task, source, &sample);
    else if (source->kind == SOURCE_REQUEST)
        disks_request(tracker, task, source, &sample);
    else
        add_instant(tracker, task, source, &sample);
}

static void count_loss(Tracker *tracker, PerfRecord *record) {
    if (tracker->lost == 0)
        batch_note(&tracker->batch, KERNEL_WARNING, tracker->sources.tables,
                   memory_copy_text("Events came faster than heaptape could read them, and the "
                                    "kernel dropped some. Lower --cpu-rate, or record fewer tables "
                                    "at once. Root gets the largest buffers."));
    waits_doubt(tracker, record->time);
    buffers_word(&record->body); // an id
    tracker->lost += buffers_word(&record->body);
}

static void take_record(void *context, PerfRecord *record) {
    Tracker *tracker = context;
    const Source *source = taps_source(&tracker->taps, record->id);
    Task *task = tasks_find(tracker, record->tid);
    if (record->type == PERF_RECORD_LOST) {
        count_loss(tracker, record);
        return;
    }
    if (!source)
        return;
    // Tracepoints also tell of strangers who wake our threads.
    if (!task && tracker->lost > 0 && record->type != PERF_RECORD_EXIT &&
        source->kind <= SOURCE_SWITCH)
        task = adopt_stray(tracker, record);
    if (task && source->kind != SOURCE_COMPLETION &&
        task->tap != map_get(&tracker->taps.tap_by_id, record->id))
        return;
    if (record->type == PERF_RECORD_SAMPLE)
        take_sample(tracker, task, source, record);
    else if (record->type == PERF_RECORD_THROTTLE)
        tracker->throttled++;
    else if (record->type == PERF_RECORD_SWITCH && task)
        waits_switch(tracker, task, record);
    else
        tasks_apply(tracker, task, record);
}

void tracker_read(Tracker *tracker, uint64_t until) {
    uint64_t lost = tracker->lost;
    buffers_read(&tracker->buffers, until, take_record, tracker);
    tracker->batch.horizon = until;
    if (tracker->lost > tracker->lost_when_repaired &&
        (tracker->lost == lost || tracker->lost >= REPAIR_FACTOR * tracker->lost_when_repaired)) {
        adopt_again(tracker);
        tracker->lost_when_repaired = tracker->lost;
    }
}

static void note_count(Tracker *tracker, KernelEventKind kind, uint32_t tables, uint64_t count,
                       const char *what) {
    if (count > 0)
        batch_note(&tracker->batch, kind, tables,
                   memory_format("%s: %s.", what, units_count(count).text));
}

// Each thread starts a whole period away from its first sample.
static void note_unsampled_time(Tracker *tracker) {
    uint64_t used = tracker->taps.cpu_time, sampled = tracker->sampled_time;
    if (used > sampled + MAX_OF(used / NOTABLE_PART, NOTABLE_TIME))
        batch_note(&tracker->batch, KERNEL_REMARK, 1 << TAPE_CPU,
                   memory_format("The samples cover %s of the %s that the threads ran. %s",
                                 units_nanoseconds(sampled).text, units_nanoseconds(used).text,
                                 tracker->sources.sees_kernel
                                     ? "A thread that ends before its first sample is "
                                       "missed: raise --cpu-rate."
                                     : "The rest was in the kernel, or in threads that ended "
                                       "before their first sample."));
}

void tracker_finish(Tracker *tracker, uint64_t end) {
    taps_close_all(&tracker->taps);
    buffers_read(&tracker->buffers, end, take_record, tracker);
    for (size_t index = 0; tracker->taps.lost <= tracker->lost && index < tracker->tasks.count;
         index++)
        waits_end(tracker, tracker->tasks.items[index], end);
    note_unsampled_time(tracker);
    tracker->batch.horizon = end;
    uint32_t tables = tracker->sources.tables;
    // A buffer tells of its last losses only with its next record.
    note_count(tracker, KERNEL_WARNING, tables, MAX_OF(tracker->lost, tracker->taps.lost),
               "Samples and other events that were lost");
    note_count(tracker, KERNEL_WARNING, tables, tracker->throttled,
               "Pauses in sampling, which the kernel made because the rate was too high");
    note_count(tracker, KERNEL_WARNING, 1 << TAPE_DISK, tracker->lost_requests,
               "Disk requests whose completion was never seen");
    for (TapeTable table = 0; table < TAPE_TABLES; table++)
        note_count(tracker, KERNEL_REMARK, 1U << table, tracker->late_stacks[table],
                   "Stacks that reach beyond what the kernel copies, so that their outer frames "
                   "were read some milliseconds later, and may be those of that moment");
}

void tracker_free(Tracker *tracker) {
    while (tracker->tasks.count > 0)
        tasks_remove(tracker, tracker->tasks.items[0], 0);
    disks_forget(tracker, 0);
    taps_free(&tracker->taps);
    buffers_close(&tracker->buffers);
    functions_free(&tracker->functions);
    code_files_free(&tracker->files);
    walker_free(tracker->walker);
    kernel_batch_free(&tracker->batch);
    string_pool_free(&tracker->names);
    map_free(&tracker->places);
    map_free(&tracker->roles);
    map_free(&tracker->devices);
    void *arrays[] = {tracker->sources.all.items, tracker->stack.frames.items,
                      (void *)tracker->tasks.items, tracker->unpeeked.items,
                      tracker->requests.items};
    for (size_t index = 0; index < COUNT_OF(arrays); index++)
        free(arrays[index]);
}
