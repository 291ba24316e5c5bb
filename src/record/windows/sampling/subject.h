// A process that is sampled, and its threads. The main thread makes a subject and hands it to the
// sweeping thread, which makes its threads. Each comes back in the look that tells of its end.
#pragma once

#include "record/windows/sampling/account.h"
#include "record/windows/sampling/remote.h"

#include <stdatomic.h>

typedef struct SubjectThread {
    uint32_t tid;
    HANDLE handle;

    // The sweeping thread's. Times are nanoseconds.
    uint64_t cpu_before, cpu; // before sampling began, and since
    uint64_t known;           // when its state was last known, or it began
    uint64_t last_rise;       // of its CPU time
    uint64_t window, window_cpu;
    bool is_busy; // in the last such window
    RemoteRange stack;
    Look last;      // its `subject` is NULL before the first
    uint64_t place; // a hash of the last look's frames
    uint64_t place_since, looks_at_place;
    uint64_t cycles; // after it had settled into its wait, or 0
    uint64_t failures, failing_since;

    // The main thread's.
    Account account;
} SubjectThread;

typedef struct Subject {
    uint32_t pid;
    bool is_32_bit;
    uint64_t start;           // CPU time counts from here, on the calendar of FILETIME
    _Atomic bool has_changed; // modules have come or gone

    // The sweeping thread's.
    Remote remote;
    ARRAY_OF(SubjectThread *) threads;
    Map tids;
    uint64_t cpu_before, cpu_of_ended;

    // The main thread's.
    Process *process;
    StackView view; // as of a moment ago, too
    bool view_is_wider;
} Subject;
