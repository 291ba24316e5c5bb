// The threads' own state, and the agent's way in and out.
#pragma once

#include "agent/target.h"

// Call it once, before anything is hooked.
bool locals_open(void);
// Whether any thread is in a call of a heap.
bool locals_any_in_heap(void);

// The thirteenth word of a thread's environment block, in every version of Windows.
static ALWAYS_INLINE DWORD *locals_last_error(void) {
    return (DWORD *)((void **)locals_environment() + 13);
}

// Between these two, the agent may call the system, and the program notices nothing.
static ALWAYS_INLINE DWORD locals_enter_agent(WindowsLocal *local) {
    local->in_agent = true;
    return *locals_last_error();
}

static ALWAYS_INLINE void locals_leave_agent(WindowsLocal *local, DWORD last_error) {
    *locals_last_error() = last_error;
    local->in_agent = false;
}
