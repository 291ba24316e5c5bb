// What each thread records with. The agent is never told that a thread has ended, since a thread
// may allocate until its last instruction: a new thread takes over the state of a dead one.
#pragma once

#include "agent/ring.h"
#include "agent/target.h"
#include "agent/unwind/unwind.h"

typedef struct AgentThread {
    Ring ring;
    volatile bool busy; // a signal handler must use another
    uint32_t tid;       // 0 if vacant
    const void *place;  // the owner's ThreadLocal
    uintptr_t heap;     // the system heap that the ring has named last, or 0
    struct AgentThread *next;
    Unwinder unwinder;
} AgentThread;

AgentThread *thread_enter_slowly(void);

// Returns the calling thread's state, to be passed to thread_leave, or NULL if nothing records.
static ALWAYS_INLINE AgentThread *thread_enter(void) {
    AgentThread *thread = thread_local_state.thread;
    if (UNLIKELY(thread_local_state.epoch !=
                     atomic_load_explicit(&session_process.epoch, memory_order_relaxed) ||
                 thread->busy))
        return thread_enter_slowly();
    thread->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

static ALWAYS_INLINE void thread_leave(AgentThread *thread) {
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy = false;
}

// Starts recording into this arena, as a process that it has not heard of. Returns false if there
// is no ring to be had. Other threads may be running, even inside the agent.
bool thread_join_recording(WireHeader *header, const volatile char *single_threaded);

// Sends one message through the calling thread's ring, if anything records.
void thread_send(WireMessage type, const void *body, size_t body_size, const char *text);
// Tells the collector, once, that this process allocates where the agent cannot see.
void thread_report_blind_spot(WireBlindSpot spot);
// Tells a new collector of those that were found before it came.
void thread_repeat_blind_spots(void);
