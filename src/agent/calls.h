// Counts each allocation once, where one entry point of an allocator calls another.
//
// A call is nested if it comes from the code of the entry point that this thread is inside, from
// another form of operator new that this called directly, or, by a tail call, from the agent.
// Anything else that runs meanwhile (a new_handler, the making of bad_alloc, a signal handler)
// counts. So an exception that skips call_leave does no harm.
#pragma once

#include "agent/thread.h"

typedef struct {
    uintptr_t start, size;
} CodeRange;

static inline bool code_range_holds(const CodeRange *range, uintptr_t address) {
    return address - range->start < range->size;
}

typedef struct CallTarget {
    uintptr_t function;
    CodeRange code; // calls from here are part of the function's own work
} CallTarget;

extern CodeRange calls_agent_code;

bool calls_is_in_operator_new(uintptr_t address);

typedef struct {
    const CallTarget *outer;
    bool counts;
} Call;

static ALWAYS_INLINE Call call_enter(const CallTarget *target, uintptr_t caller) {
    const CallTarget *outer = thread_local_state.inside;
    thread_local_state.inside = target;
    return (Call){outer, LIKELY(!outer) || !(code_range_holds(&outer->code, caller) ||
                                             code_range_holds(&calls_agent_code, caller) ||
                                             calls_is_in_operator_new(caller))};
}

static ALWAYS_INLINE void call_leave(Call call) {
    thread_local_state.inside = call.outer;
}
