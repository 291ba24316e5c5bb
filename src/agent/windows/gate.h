// Keeps threads out of the heaps while an attach lists the blocks that they have. A heap's own lock
// would not do: some have none, and a block must not be between its heap and its event.
//
// A thread at the gate may hold a lock that the listing needs. So the threads open the gate
// themselves when the listing makes no progress for a second.
#pragma once

#include "agent/target.h"

#include <stdatomic.h>

extern _Atomic bool gate_is_closed;

void gate_wait(WindowsLocal *local, uintptr_t heap);

// Notes that the thread is in the heap.
static ALWAYS_INLINE void gate_pass(WindowsLocal *local, uintptr_t heap) {
    local->heap = heap;
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(atomic_load_explicit(&gate_is_closed, memory_order_relaxed)))
        gate_wait(local, heap);
}

// Returns once no thread is in a heap; or false, with the gate open, if that takes too long.
bool gate_close(void);
// Notes progress. Returns false if the gate has been opened.
bool gate_hold(void);
void gate_open(void);

// An open gate lets threads destroy the heap that the listing is at, so the listing says where it
// is: 0 for nowhere. Returns as gate_hold does.
bool gate_visit(uintptr_t heap, bool has_lock);
// Call it past the gate, before destroying a heap.
void gate_await_visitor(WindowsLocal *local, uintptr_t heap);
