// Agents announce each program that they start. One that never reports is a gap in the tape.
#include "record/state.h"

enum {
    STARTING_TIME = 10000000, // microseconds that a program may take to load
    FAILING_TIME = 200000     // that an exec may take to fail
};

static bool is_same_process(const WireExec *notice, uint32_t pid, uint32_t local_pid) {
    return notice->pid != 0 ? notice->pid == pid : notice->local_pid == local_pid;
}

static void drop(Collector *collector, Expectation *expectation) {
    watch_close(&expectation->watch);
    free(expectation->path);
    *expectation = collector->expectations.items[--collector->expectations.count];
}

void expectations_add(Collector *collector, Process *sender, const WireExec *notice,
                      const char *path) {
    const Process *started =
        notice->pid != 0 ? processes_find(collector, &collector->by_pid, notice->pid)
                         : processes_find(collector, &collector->by_local_pid, notice->local_pid);
    if (started && started != sender && started->first_stamp >= notice->since)
        return;
    Expectation expectation = {.notice = *notice,
                               .path = memory_copy_text(path),
                               .sender = sender,
                               .time = collector->clock.time};
    watch_open(&expectation.watch, notice->pid);
    ARRAY_PUSH(collector->expectations, expectation);
}

void expectations_cancel(Collector *collector, const WireExec *notice) {
    for (size_t index = 0; index < collector->expectations.count; index++) {
        Expectation *expectation = &collector->expectations.items[index];
        if (expectation->notice.local_pid == notice->local_pid &&
            expectation->notice.since == notice->since) {
            drop(collector, expectation);
            return;
        }
    }
}

static void give_up(Collector *collector, Expectation *expectation) {
    Process *sender = expectation->sender;
    if (sender && expectation->notice.local_pid == sender->identity.local_pid)
        sender->replaced = true;
    warnings_add(&collector->warnings, "%s was not recorded: %s", expectation->path,
                 warnings_obstacle(expectation->notice.obstacle));
    drop(collector, expectation);
}

static Expectation *find_expected(const Collector *collector, const WireProcess *identity) {
    Expectation *shell = NULL;
    // A process whose parent has ended gets another.
    const Process *parent =
        processes_find(collector, &collector->by_local_pid, identity->parent_pid);
    for (size_t index = 0; index < collector->expectations.count; index++) {
        Expectation *expectation = &collector->expectations.items[index];
        const WireExec *notice = &expectation->notice;
        if (is_same_process(notice, identity->pid, identity->local_pid))
            return expectation;
        if (notice->local_pid == 0 && notice->obstacle == WIRE_OBSTACLE_NONE &&
            (expectation->sender == parent || (!shell && !parent) ||
             (!shell && expectation->sender->watch.dead)))
            shell = expectation;
    }
    return shell;
}

Process *expectations_meet(Collector *collector, const WireProcess *identity) {
    Expectation *expectation = find_expected(collector, identity);
    if (!expectation)
        return NULL;
    Process *sender = expectation->sender;
    // What reports now is a later program, which the static one has become.
    if (expectation->notice.obstacle == WIRE_OBSTACLE_STATIC)
        give_up(collector, expectation);
    else
        drop(collector, expectation);
    return sender;
}

static uint64_t age(const Collector *collector, const Expectation *expectation) {
    return collector->clock.time - expectation->time;
}

void expectations_review(Collector *collector, bool all) {
    for (size_t index = collector->expectations.count; index-- > 0;) {
        Expectation *expectation = &collector->expectations.items[index];
        // A process may have reported, and died, after this round's end: wait for the next one.
        bool dead = expectation->seen_dead;
        expectation->seen_dead = expectation->watch.dead;
        bool hopeless = expectation->notice.obstacle != WIRE_OBSTACLE_NONE;
        bool old = age(collector, expectation) > FAILING_TIME;
        if (dead || (hopeless && old) || (all && (hopeless || old || expectation->watch.dead)))
            give_up(collector, expectation);
        else if (all) // recording ends while it starts
            drop(collector, expectation);
    }
}

bool expectations_has(const Collector *collector, const Process *process) {
    for (size_t index = 0; index < collector->expectations.count; index++) {
        const Expectation *expectation = &collector->expectations.items[index];
        if (expectation->sender == process &&
            expectation->notice.local_pid == process->identity.local_pid)
            return true;
    }
    return false;
}

bool expectations_pending(const Collector *collector) {
    for (size_t index = 0; index < collector->expectations.count; index++)
        if (age(collector, &collector->expectations.items[index]) < STARTING_TIME)
            return true;
    return false;
}
