// Records what the program does with its heap. These are the hot paths: in the common case they
// take no lock, make no system call and touch only this thread's memory.
#pragma once

#include "agent/thread.h"

// Call it after the allocator has returned the block. `frame` is the frame pointer of the function
// that the program called: it points at the caller's frame pointer and the return address.
void events_allocate(uintptr_t block, size_t size, const uintptr_t *frame);

// The same in a named heap, for a thread that has been entered.
void events_allocate_named(AgentThread *thread, uintptr_t block, size_t size,
                           const uintptr_t *frame);

static ALWAYS_INLINE void events_write_short(AgentThread *thread, WireKind kind, uintptr_t value) {
    uint64_t *record = ring_reserve(&thread->ring, 2);
    if (LIKELY(record)) {
        record[1] = value;
        record[0] = session_stamp(kind);
        ring_publish(&thread->ring, record + 2);
    }
}

static ALWAYS_INLINE void events_send_short(WireKind kind, uintptr_t value) {
    AgentThread *thread = thread_enter();
    if (UNLIKELY(!thread))
        return;
    events_write_short(thread, kind, value);
    thread_leave(thread);
}

// Call it before the allocator gets the block.
static ALWAYS_INLINE void events_free(uintptr_t block) {
    events_send_short(WIRE_FREE, block);
}

// These bracket a call that may or may not free the block. Another thread can be given the same
// address before the call returns, and the collector must know whose block it was.
static ALWAYS_INLINE void events_resize_begin(uintptr_t block) {
    events_send_short(WIRE_RESIZE_BEGIN, block);
}

static ALWAYS_INLINE void events_resize_end(bool freed) {
    events_send_short(WIRE_RESIZE_END, freed);
}
