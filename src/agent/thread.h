// What each thread records with. The agent is never told that a thread has ended, since a thread
// may allocate until its last instruction: a new thread takes over the state of a dead one.
#pragma once

#include "agent/ring.h"
#include "agent/target.h"
#include "agent/unwind/unwind.h"
#include "wire/io.h"

// Of a file or socket. It is too large for the stacks that programs may have.
typedef struct {
    WireObject object;
    size_t length;
    char name[WIRE_MAX_PATH];
    _Alignas(8) uint16_t scratch[WIRE_MAX_PATH]; // for a name in UTF-16
} IoDescription;

typedef struct AgentThread {
    Ring ring;
    volatile bool busy; // a signal handler must use another
    uint32_t tid;       // 0 if vacant
    const void *place;  // the owner's ThreadLocal
    uintptr_t heap;     // the system heap that the ring has named last, or 0
    void *signal_stack; // for the handler of a crash, or NULL
    struct AgentThread *next;
    Unwinder unwinder;
    IoDescription description;
} AgentThread;

AgentThread *thread_enter_slowly(void);

static ALWAYS_INLINE bool thread_is_ready(void) {
    return thread_local_state.epoch ==
               atomic_load_explicit(&session_process.epoch, memory_order_relaxed) &&
           !thread_local_state.thread->busy;
}

static ALWAYS_INLINE AgentThread *thread_enter_ready(void) {
    AgentThread *thread = thread_local_state.thread;
    thread->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

// Returns the calling thread's state, to be passed to thread_leave, or NULL if nothing records.
static ALWAYS_INLINE AgentThread *thread_enter(void) {
    return LIKELY(thread_is_ready()) ? thread_enter_ready() : thread_enter_slowly();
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
// Tells the collector why some of what this process does is not seen.
void thread_send_blind_spot(WireBlindSpot spot, const char *cause);
// Tells the collector, once, that this process allocates where the agent cannot see.
void thread_report_blind_spot(WireBlindSpot spot);
// Tells a new collector of those that were found before it came.
void thread_repeat_blind_spots(void);
