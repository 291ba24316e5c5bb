// What the sweeping thread sees, on its way to the main thread.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    LOOK_PREEMPTED, // in no system call
    LOOK_SLEEP,
    LOOK_LOCK,
    LOOK_DISK,
    LOOK_NETWORK,
    LOOK_POLL,
    LOOK_PIPE,
    LOOK_CHILD,
    LOOK_OTHER
} LookReason;

typedef enum {
    LOOK_RUNS, // or is ready to
    LOOK_WAITS,
    LOOK_THREAD_ENDS, // or the recording does
    LOOK_PROCESS_ENDS // after all its threads
} LookKind;

// Its frames follow it, outermost first. Times are nanoseconds on the steady clock.
typedef struct {
    LookKind kind;
    LookReason reason; // for which it waits, or would be off the processor
    struct Subject *subject;
    struct SubjectThread *thread;
    uint64_t time;
    uint64_t since;  // when it began to be so, at the best guess
    uint64_t cpu;    // the thread's, since sampling began
    uint64_t object; // a lock's address or handle, or 0
    uint64_t depth;
} Look;
