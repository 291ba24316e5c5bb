// What each thread records with. The agent is never told that a thread has ended, since a thread
// may allocate until its last instruction: a new thread takes over the state of a dead one.
#pragma once

#include "agent/ring.h"
#include "agent/unwind/unwind.h"

typedef struct AgentThread {
    Ring ring;
    volatile bool busy; // a signal handler must use another
    uint32_t tid;       // 0 if vacant
    const void *place;  // the owner's ThreadLocal
    struct AgentThread *next;
    Unwinder unwinder;
} AgentThread;

typedef struct {
    AgentThread *thread;
    const struct CallTarget *inside; // see agent/calls.h
    uintptr_t inner_block;           // the last that was counted while `inside` another call
    uint32_t epoch;                  // `thread` is ready while this is the process's
    uint32_t process;                // the key that `thread` records under
    uint32_t generation;             // of the recording that gave out that key
    uint32_t sampler_epoch;          // in which `bytes_to_sample` was drawn
    uint64_t bytes_to_sample;
} ThreadLocal;

extern _Thread_local ThreadLocal thread_local_state __attribute__((tls_model("initial-exec")));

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
