// /proc tells the system call of a sleeping thread, with its stack pointer and its instruction.
// What is read counts only if the thread turns out to have slept throughout: see waits_end.
#include "kernel/tracker.h"

#include "kernel/proc.h"

#include <fcntl.h>

enum {
    ARGUMENTS = 6
};

// The line is "running"; or a number, the arguments unless that is -1, and the two addresses.
static void peek(Tracker *tracker, Task *task) {
    char text[256], *next;
    proc_read(AT_FDCWD, text, sizeof text, "/proc/%u/task/%u/syscall", task->image->pid, task->tid);
    long number = strtol(text, &next, 10);
    if (next == text)
        return;
    uint64_t arguments[ARGUMENTS] = {0};
    for (size_t index = 0; number >= 0 && index < ARGUMENTS; index++)
        arguments[index] = strtoull(next, &next, 16);
    WalkStart start = {
        .tid = task->tid, .code = &task->image->code, .registers.known = 1 << CFI_SP | 1 << CFI_IP};
    start.registers.values[CFI_SP] = strtoull(next, &next, 16);
    start.registers.values[CFI_IP] = strtoull(next, &next, 16);
    start.is_32_bit = start.registers.values[CFI_SP] <= UINT32_MAX &&
                      start.registers.values[CFI_IP] <= UINT32_MAX;
    walker_walk(tracker->walker, &start, &task->wait.stack);
    if (!start.is_32_bit)
        task->wait.cause = reasons_of_call(task->tid, number, arguments[0], arguments[1]);
}

void peek_all(Tracker *tracker) {
    for (size_t index = 0; index < tracker->unpeeked.count; index++) {
        Task *task = tasks_find(tracker, tracker->unpeeked.items[index]);
        Wait *wait = task ? &task->wait : NULL;
        if (wait && wait->start != 0 && wait->peeked == 0 && !wait->is_sampled &&
            !wait->is_preempted) {
            peek(tracker, task);
            wait->peeked = tracker_now(tracker);
        }
    }
    tracker->unpeeked.count = 0;
}
