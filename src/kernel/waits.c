// A thread that leaves its processor causes a sample, and then a switch; when it returns, another
// switch. Between those two lies a wait, which includes any time in the queue after being woken.
#include "kernel/tracker.h"

// In nanoseconds.
enum {
    // A thread on another processor may wake one that is still on its way out.
    EARLY_WAKING = 100000,
    // The kernel tells of a waking for both threads.
    SAME_WAKING = 30000
};

// Of the flags that every tracepoint has.
enum {
    FLAGS_OFFSET = 2,
    IN_HARD_INTERRUPT = 0x08,
    IN_SOFT_INTERRUPT = 0x10
};

void waits_sample(Tracker *tracker, Task *task, const Sample *sample) {
    Wait *wait = &task->wait;
    const uintptr_t *registers = sample->start.registers.values;
    sample_kernel_stack(sample, &wait->stack);
    wait->cause = reasons_of_stack(tracker, &wait->stack, registers[SAMPLE_FIRST_ARGUMENT],
                                   registers[SAMPLE_SECOND_ARGUMENT]);
    tracker_walk(tracker, task, sample, TAPE_BLOCKED, &wait->stack);
    wait->is_sampled = true;
}

void waits_begin(Tracker *tracker, Task *task, uint64_t time) {
    Wait *wait = &task->wait;
    wait->start = time;
    wait->peeked = 0;
    if (wait->woken + EARLY_WAKING < time)
        wait->woken = 0;
    if (wait->is_sampled)
        return;
    kernel_stack_clear(&wait->stack);
    wait->cause = (WaitCause){0};
    if (!wait->is_preempted)
        ARRAY_PUSH(tracker->unpeeked, task->tid);
}

void waits_doubt(Tracker *tracker, uint64_t time) {
    tracker->unpeeked.count = 0;
    for (size_t index = 0; index < tracker->tasks.count; index++) {
        Task *task = tracker->tasks.items[index];
        bool waits = task->wait.start != 0;
        task->wait = (Wait){.stack = task->wait.stack};
        if (waits)
            waits_begin(tracker, task, time);
    }
}

void waits_end(Tracker *tracker, Task *task, uint64_t time) {
    Wait *wait = &task->wait;
    if (wait->start != 0 && time >= wait->start) {
        bool is_known = wait->is_sampled || wait->peeked <= time;
        KernelEvent event = tracker_event(task, KERNEL_SPAN, time);
        event.table = TAPE_BLOCKED;
        event.size = event.length = time - wait->start;
        event.detail = wait->running_since != 0 && wait->running_since < wait->start
                           ? wait->start - wait->running_since
                           : 0;
        event.label = wait->is_preempted               ? TAPE_PREEMPTED
                      : is_known && wait->cause.reason ? wait->cause.reason
                                                       : "unknown";
        event.lock = is_known && !wait->is_preempted ? wait->cause.lock : 0;
        event.was_woken = wait->woken != 0 && !wait->is_preempted;
        batch_add(&tracker->batch, event, is_known ? &wait->stack : NULL);
    }
    *wait = (Wait){.running_since = time, .stack = wait->stack};
}

void waits_switch(Tracker *tracker, Task *task, const PerfRecord *record) {
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        task->wait.is_preempted = (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
        waits_begin(tracker, task, record->time);
    } else {
        waits_end(tracker, task, record->time);
    }
}

void waits_wake(Tracker *tracker, const Task *waker, const Source *source, const Sample *sample) {
    Task *task = tasks_find(
        tracker, (uint32_t)sample_field(sample, source->fields[FIELD_PID], sizeof(uint32_t)));
    uint64_t flags = sample_field(sample, FLAGS_OFFSET, 1);
    if (!task || task == waker || flags & IN_HARD_INTERRUPT ||
        (task->wait.waker == waker->tid && task->wait.woken + SAME_WAKING > sample->time))
        return;
    sample_kernel_stack(sample, &tracker->stack);
    // A loopback's packets arrive in a soft interrupt of their sender.
    if (flags & IN_SOFT_INTERRUPT && reasons_is_interrupt(tracker, &tracker->stack))
        return;
    tracker_walk(tracker, waker, sample, TAPE_BLOCKED, &tracker->stack);
    KernelEvent event = tracker_event(waker, KERNEL_WAKING, sample->time);
    event.other = task->tid;
    batch_add(&tracker->batch, event, &tracker->stack);
    task->wait.woken = sample->time;
    task->wait.waker = waker->tid;
}
