#include "agent/windows/gate.h"

#include "agent/windows/locals.h"
#include "agent/windows/native.h"

enum {
    PATIENCE = 1000, // milliseconds
    // For calls that began before the hooks were there, which nothing else would show.
    STRAGGLER_TIME = 20
};

_Atomic bool gate_is_closed;

static _Atomic uint32_t progress;
static _Atomic uintptr_t visited;
static _Atomic bool visitor_has_lock;

void gate_wait(WindowsLocal *local, uintptr_t heap) {
    DWORD last_error = locals_enter_agent(local);
    uint32_t seen = progress;
    for (ULONGLONG since = GetTickCount64(); gate_is_closed;) {
        local->heap = 0;
        Sleep(1);
        since = seen == progress ? since : GetTickCount64();
        seen = progress;
        if (GetTickCount64() - since > PATIENCE)
            gate_open();
        local->heap = heap;
        atomic_thread_fence(memory_order_seq_cst);
    }
    locals_leave_agent(local, last_error);
}

bool gate_close(void) {
    gate_is_closed = true;
    // Stands in for the fence that gate_pass spares itself.
    FlushProcessWriteBuffers();
    Sleep(STRAGGLER_TIME);
    for (ULONGLONG limit = GetTickCount64() + PATIENCE; gate_hold() && locals_any_in_heap();
         Sleep(1))
        if (GetTickCount64() > limit)
            gate_open();
    return gate_is_closed;
}

bool gate_hold(void) {
    progress++;
    return gate_is_closed;
}

void gate_open(void) {
    gate_is_closed = false;
}

bool gate_visit(uintptr_t heap, bool has_lock) {
    visitor_has_lock = has_lock;
    visited = heap;
    return gate_hold();
}

// A listing that does not get the lock is waiting for this very thread.
void gate_await_visitor(WindowsLocal *local, uintptr_t heap) {
    DWORD last_error = locals_enter_agent(local);
    for (ULONGLONG limit = GetTickCount64() + PATIENCE;
         visited == heap && !native.is_exiting() && (visitor_has_lock || GetTickCount64() < limit);)
        Sleep(1);
    locals_leave_agent(local, last_error);
}
