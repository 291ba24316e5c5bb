#include "agent/windows/heap_walk.h"

#include "agent/windows/gate.h"
#include "agent/windows/heaps.h"
#include "agent/windows/mappings.h"

enum {
    MOST_HEAPS = 1 << 16
};

static void send_block(HANDLE heap, const PROCESS_HEAP_ENTRY *entry) {
    uintptr_t block = (uintptr_t)entry->lpData;
    bool chosen = session.sample_interval == 0 || sampler_choose(block, entry->cbData);
    AgentThread *thread = chosen ? thread_enter() : NULL;
    if (!thread)
        return;
    heaps_use(thread, (uintptr_t)heap);
    events_write_stackless(thread, WIRE_ALLOCATE, block, entry->cbData);
    thread_leave(thread);
}

// The entries of one region come together.
static bool walk(HANDLE heap, bool with_blocks) {
    PROCESS_HEAP_ENTRY entry = {0};
    CodeRange region = {0};
    while (session.recording && (!with_blocks || gate_hold()) && HeapWalk(heap, &entry)) {
        if (session.record_mappings && !code_range_holds(&region, (uintptr_t)entry.lpData))
            region = mappings_describe((uintptr_t)heap, (uintptr_t)entry.lpData);
        if (with_blocks && (entry.wFlags & PROCESS_HEAP_ENTRY_BUSY))
            send_block(heap, &entry);
    }
    return !with_blocks || gate_hold();
}

void heap_walk_new(HANDLE heap) {
    walk(heap, false);
}

static bool walk_old(HANDLE heap, bool with_blocks) {
    AgentThread *thread = thread_enter();
    if (!thread)
        return true;
    heaps_send(thread, (uintptr_t)heap,
               heap == GetProcessHeap() ? WIRE_HEAP_IS_DEFAULT : WIRE_HEAP_USED, "");
    thread_leave(thread);
    bool whole = gate_visit((uintptr_t)heap, false) || !with_blocks;
    if (whole) {
        bool locked = HeapLock(heap);
        gate_visit((uintptr_t)heap, true);
        whole = walk(heap, with_blocks);
        if (locked)
            HeapUnlock(heap);
    }
    gate_visit(0, false);
    return whole;
}

bool heap_walk_all(bool with_blocks) {
    HANDLE *heaps = VirtualAlloc(NULL, MOST_HEAPS * sizeof *heaps, MEM_COMMIT, PAGE_READWRITE);
    DWORD count = heaps ? GetProcessHeaps(MOST_HEAPS, heaps) : 0;
    bool whole = count > 0 && count <= MOST_HEAPS;
    for (DWORD index = 0; whole && index < count; index++)
        whole = (!with_blocks || gate_hold()) && walk_old(heaps[index], with_blocks);
    if (heaps)
        VirtualFree(heaps, 0, MEM_RELEASE);
    return whole;
}
