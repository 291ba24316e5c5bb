// Tells the collector which heap a thread is working in.
#pragma once

#include "agent/events.h"

// For WindowsLocal.heap, while a heap is made whose handle is not yet known.
#define HEAPS_NEW_ONE ((uintptr_t)1)

void heaps_send(AgentThread *thread, uintptr_t heap, WireHeapNews news, const char *creator);

static ALWAYS_INLINE void heaps_use(AgentThread *thread, uintptr_t heap) {
    if (UNLIKELY(thread->heap != heap))
        heaps_send(thread, heap, WIRE_HEAP_USED, "");
}
