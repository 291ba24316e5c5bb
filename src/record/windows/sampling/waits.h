// Tells from a thread's stack whether it waits, and for what. For the sweeping thread.
#pragma once

#include "record/windows/sampling/look.h"
#include "record/windows/sampling/remote.h"

enum {
    WAITS_FRAMES = 12
};

// The innermost frames of a stack whose copy is still the remote's.
typedef struct {
    PeFrame frames[WAITS_FRAMES];
    size_t count;
} WaitsStack;

typedef enum {
    WAITS_NEVER,       // the thread is in no system call
    WAITS_IF_STILL,    // in a call that seldom blocks
    WAITS_UNLESS_BUSY, // in one that moves data
    WAITS_ALWAYS
} WaitsVerdict;

// Reads only what the remote has cached.
WaitsVerdict waits_judge(Remote *remote, const WaitsStack *stack);
// Sets the look's reason and object, for a thread in a system call. It asks the process, where
// `threads` has a key for the id of each thread.
void waits_explain(Remote *remote, const WaitsStack *stack, uint32_t tid, const Map *threads,
                   Look *look);
