#include "agent/events.h"

#include "agent/unwind/verify.h"

#ifdef __i386__
#include "agent/windows/x86/walk.h"
#else
#include "agent/unwind/walk.h"
#endif

enum {
    PREFETCH_WORDS = 32 // the collector's core holds the ring's lines; ask for them early
};

static ALWAYS_INLINE void send_allocation(AgentThread *thread, WireKind kind, uintptr_t block,
                                          size_t size, const uintptr_t *frame) {
    Unwinder *unwinder = &thread->unwinder;
    StackChange change = walk_stack(unwinder, frame);
    uint64_t *record = ring_reserve(&thread->ring, 4 + change.added);
    if (LIKELY(record)) {
        __builtin_prefetch(record + PREFETCH_WORDS, 1);
        __builtin_prefetch(record + PREFETCH_WORDS + 8, 1);
        record[1] = block;
        record[2] = size;
        record[3] = (uint64_t)change.kept << 32 | change.added;
        walk_commit(unwinder, change, record + 4);
        // After the walk, so that a module that any thread announced for it comes first.
        record[0] = session_stamp(kind);
        ring_publish(&thread->ring, record + 4 + change.added);
        if (UNLIKELY(session.verify_stacks))
            verify_stack(unwinder);
    }
}

void events_send_allocation(uintptr_t block, size_t size, const uintptr_t *frame) {
    AgentThread *thread = thread_enter();
    if (UNLIKELY(!thread))
        return;
    send_allocation(thread, WIRE_ALLOCATE, block, size, frame);
    thread_leave(thread);
}

void events_write_allocation(AgentThread *thread, WireKind kind, uintptr_t block, size_t size,
                             const uintptr_t *frame) {
    send_allocation(thread, kind, block, size, frame);
}

void events_write_stackless(AgentThread *thread, WireKind kind, uintptr_t block, size_t size) {
    uint64_t *record = ring_reserve(&thread->ring, 4);
    if (!record)
        return;
    unwinder_forget_stack(&thread->unwinder);
    record[1] = block;
    record[2] = size;
    record[3] = 0;
    record[0] = session_stamp(kind);
    ring_publish(&thread->ring, record + 4);
}

// A signal handler may have moved the thread on to another ring. The end belongs in the first.
void events_resize_end(AgentThread *first, uintptr_t block, bool freed) {
    if (UNLIKELY(!freed && session.sample_interval != 0))
        sampler_remember(block);
    AgentThread *thread = thread_enter();
    if (UNLIKELY(!thread))
        return;
    if (UNLIKELY(first != thread) && first->tid == thread->tid && !first->busy &&
        ring_is_current(&first->ring)) {
        first->busy = true;
        atomic_signal_fence(memory_order_seq_cst);
        thread_leave(thread);
        thread = first;
    }
    events_write_short(thread, WIRE_RESIZE_END, freed);
    thread_leave(thread);
}
