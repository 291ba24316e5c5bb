// Holds all threads of another process still. The kernel lets them go if heaptape is killed.
#pragma once

#include "dump/dump.h"
#include "record/linux/attach/target.h"
#include "record/linux/attach/tracee.h"

typedef struct {
    Tracee tracee;
    // A thread that is not stopped has only the registers that /proc shows, if any.
    const char *why_not_stopped;
    char name[64];
} FrozenThread;

typedef struct {
    Target target;
    DumpFault fault;
    ARRAY_OF(FrozenThread *) threads; // the faulting one first, or else the main one
    uint64_t paused;                  // microseconds; set at the end
} Frozen;

typedef bool FrozenWork(Frozen *frozen, void *context, Error *error);

// Stops the threads, calls `work` on the thread that traces them, and lets them go on.
// Set the first two members of `frozen`, and call freeze_free whatever the outcome.
bool freeze_and_run(Frozen *frozen, FrozenWork *work, void *context, Error *error);
void freeze_free(Frozen *frozen);
