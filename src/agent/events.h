// Records what the program does with its heap. These are the hot paths: in the common case they
// take no lock, make no system call and touch only this thread's memory.
#pragma once

#include "agent/sampler.h"

void events_send_allocation(uintptr_t block, size_t size, const uintptr_t *frame);

// Call it after the allocator has returned the block. `frame` is the frame pointer of the function
// that the program called: it points at the caller's frame pointer and the return address.
static ALWAYS_INLINE void events_allocate(uintptr_t block, size_t size, const uintptr_t *frame) {
    if (session.sample_interval == 0 || sampler_choose(block, size))
        events_send_allocation(block, size, frame);
}

// Sends a WIRE_NAMED_ALLOCATE, WIRE_MAP or WIRE_STACK, for a thread that has been entered. Never
// sampled.
void events_write_allocation(AgentThread *thread, WireKind kind, uintptr_t block, size_t size,
                             const uintptr_t *frame);

// The same for what was there before the agent.
void events_write_stackless(AgentThread *thread, WireKind kind, uintptr_t block, size_t size);

static ALWAYS_INLINE void events_write_short(AgentThread *thread, WireKind kind, uintptr_t value) {
    uint64_t *record = ring_reserve(&thread->ring, 2);
    if (LIKELY(record)) {
        record[1] = value;
        record[0] = kind == WIRE_RESIZE_END ? kind : session_stamp(kind);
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
    if (session.sample_interval == 0 || sampler_forget(block))
        events_send_short(WIRE_FREE, block);
}

// The same without a call, for a recording of every block. Returns false if it did nothing.
static ALWAYS_INLINE bool events_free_at_once(uintptr_t block) {
    if (UNLIKELY(!thread_is_ready() || !session.use_cycles))
        return false;
    AgentThread *thread = thread_enter_ready();
    uint64_t *record = thread->ring.next;
    bool fits = record + 2 <= thread->ring.limit;
    if (LIKELY(fits)) {
        record[1] = block;
        record[0] = session_with_kind(session_cycles(), WIRE_FREE);
        ring_publish(&thread->ring, record + 2);
    }
    thread_leave(thread);
    return fits;
}

// These bracket a call that may or may not free the block. Another thread can be given the same
// address before the call returns, and the collector must know whose block it was.
// The first returns the state that the second needs, or NULL if the second is not needed.
static ALWAYS_INLINE AgentThread *events_resize_begin(uintptr_t block) {
    bool recorded = block && (session.sample_interval == 0 || sampler_forget(block));
    AgentThread *thread = recorded ? thread_enter() : NULL;
    if (thread) {
        events_write_short(thread, WIRE_RESIZE_BEGIN, block);
        thread_leave(thread);
    }
    return thread;
}

void events_resize_end(AgentThread *first, uintptr_t block, bool freed);
