#include "record/linux/attach/attacher.h"

#include "record/linux/attach/lookout.h"

#include <pthread.h>
#include <string.h>

enum {
    MOST_ATTEMPTS = 16 // at once
};

typedef struct {
    const InjectSetting *setting;
    pthread_t thread;
    Target target;
    _Atomic bool done;
    bool joined;
    Error error;
} Attempt;

struct Attacher {
    const RecordOptions *options;
    const RecordObserver *observer;
    InjectSetting setting;
    _Atomic bool cancelled;
    Lookout *lookout; // NULL without names
    PidList waiting;
    ARRAY_OF(Attempt *) attempts;
};

bool attacher_check(const RecordOptions *options, Target *first, Error *error) {
    if (options->name_count > 0)
        *first = lookout_first(options);
    for (size_t index = 0; index < options->pid_count; index++) {
        Target target;
        if (!target_open(&target, (pid_t)options->pids[index], error) ||
            (collector_needs_agents(options) && !target_check(&target, error)))
            return false;
        if (index == 0)
            *first = target;
    }
    return true;
}

Attacher *attacher_open(const RecordOptions *options, const RecordObserver *observer, Door *door,
                        const char *agent_path) {
    Attacher *attacher = memory_zeroed(1, sizeof *attacher);
    attacher->options = options;
    attacher->observer = observer;
    attacher->setting = (InjectSetting){door, agent_path, &attacher->cancelled, options};
    for (size_t index = options->pid_count; index-- > 0;)
        ARRAY_PUSH(attacher->waiting, (pid_t)options->pids[index]);
    if (options->name_count > 0)
        attacher->lookout = lookout_open(options, observer, door, agent_path);
    return attacher;
}

static void *run_attempt(void *argument) {
    Attempt *attempt = argument;
    attempt->joined = inject_agent(attempt->setting, &attempt->target, &attempt->error);
    attempt->done = true;
    return NULL;
}

static bool start_attempt(Attacher *attacher, pid_t pid, Error *error) {
    Target target;
    if (!target_open(&target, pid, error))
        return false;
    Attempt *attempt = memory_zeroed(1, sizeof *attempt);
    attempt->setting = &attacher->setting;
    attempt->target = target;
    int failure = pthread_create(&attempt->thread, NULL, run_attempt, attempt);
    if (failure) {
        free(attempt);
        return target_refuse(&target, error, "cannot start a thread: %s.", strerror(failure));
    }
    ARRAY_PUSH(attacher->attempts, attempt);
    return true;
}

// Returns false if the recording cannot go on without that process.
static bool bear_failure(const Attacher *attacher, Collector *collector, pid_t pid,
                         const Error *failure, Error *error) {
    if (attacher->cancelled)
        return true;
    if (!attacher->lookout)
        return error_set(error, "%s", failure->message);
    // One that has ended may have been caught at its start, and otherwise was too brief to see.
    if (target_is_running(pid))
        collector_warn(collector, failure->message);
    return true;
}

static bool end_attempt(Attacher *attacher, Collector *collector, Attempt *attempt, Error *error) {
    pthread_join(attempt->thread, NULL);
    const Target *target = &attempt->target;
    if (attempt->joined) {
        char *news = memory_format("attached to %d (%s).", target->pid, target->name);
        attacher->observer->say(news);
        free(news);
    }
    bool sound =
        attempt->joined || bear_failure(attacher, collector, target->pid, &attempt->error, error);
    free(attempt);
    return sound;
}

bool attacher_advance(Attacher *attacher, Collector *collector, Error *error) {
    for (size_t index = attacher->attempts.count; index-- > 0;) {
        Attempt *attempt = attacher->attempts.items[index];
        if (!attempt->done)
            continue;
        attacher->attempts.items[index] = attacher->attempts.items[--attacher->attempts.count];
        if (!end_attempt(attacher, collector, attempt, error))
            return false;
    }
    if (attacher->lookout)
        lookout_look(attacher->lookout, &attacher->waiting);
    while (attacher->waiting.count > 0 && attacher->attempts.count < MOST_ATTEMPTS) {
        pid_t pid = attacher->waiting.items[--attacher->waiting.count];
        Error failure;
        if (!start_attempt(attacher, pid, &failure) &&
            !bear_failure(attacher, collector, pid, &failure, error))
            return false;
    }
    return true;
}

bool attacher_is_busy(const Attacher *attacher) {
    return attacher->attempts.count + attacher->waiting.count > 0;
}

void attacher_cancel(Attacher *attacher) {
    attacher->cancelled = true;
    attacher->waiting.count = 0;
    if (attacher->lookout)
        lookout_close(attacher->lookout);
    attacher->lookout = NULL;
}

void attacher_close(Attacher *attacher) {
    free(attacher->waiting.items);
    free(attacher->attempts.items);
    free(attacher);
}
