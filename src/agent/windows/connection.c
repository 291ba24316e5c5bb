#include "agent/windows/connection.h"

#include "agent/session.h"
#include "agent/system.h"
#include "agent/windows/native.h"

enum {
    SUSPICIOUS_SILENCE = 100000000, // nanoseconds
    PATIENCE_FOR_LOCK = 5000,       // milliseconds
    LONGEST_NAP = 200
};

// A thread may still be about to use the handles of the previous recording.
static Welcome present, previous;

static HANDLE handle_of(const Welcome *welcome, WelcomeHandle kind) {
    return (HANDLE)(uintptr_t)welcome->handles[kind];
}

void connection_decline(const Welcome *welcome) {
    for (WelcomeHandle kind = 0; kind < WELCOME_HANDLES; kind++)
        if (handle_of(welcome, kind))
            CloseHandle(handle_of(welcome, kind));
}

WireHeader *connection_open(const Welcome *welcome) {
    WireHeader *header =
        MapViewOfFile(handle_of(welcome, WELCOME_HEADER), FILE_MAP_WRITE, 0, 0, WIRE_HEADER_SIZE);
    connection_decline(header ? &previous : welcome);
    if (header) {
        previous = present;
        present = *welcome;
    }
    return header;
}

bool connection_is_with(const Welcome *welcome) {
    return welcome->recorder_id == present.recorder_id;
}

WireRing *system_map_ring(uint32_t index, size_t size) {
    uint64_t offset = (uint64_t)index * WIRE_RING_SIZE;
    void *view = MapViewOfFile(handle_of(&present, WELCOME_RINGS), FILE_MAP_WRITE,
                               (DWORD)(offset >> 32), (DWORD)offset, size);
    SIZE_T committed = size;
    if (view && !NT_SUCCESS(native.allocate(GetCurrentProcess(), &view, 0, &committed, MEM_COMMIT,
                                            PAGE_READWRITE))) {
        UnmapViewOfFile(view);
        return NULL;
    }
    return view;
}

WireRing *system_grow_ring(WireRing *ring, uint32_t index, size_t size, size_t new_size) {
    WireRing *larger = system_map_ring(index, new_size);
    if (larger)
        system_unmap_ring(ring, size);
    return larger;
}

void system_unmap_ring(WireRing *ring, size_t size) {
    (void)size;
    UnmapViewOfFile(ring);
}

static _Atomic uint32_t waited_for_lock; // milliseconds since it last changed hands

// Naps are no measure: each takes 1 to 16 ms, and any number of threads may take them at once. A
// far longer one means that the whole process was stopped.
static uint32_t count_waiting(void) {
    static _Atomic uint32_t last_tick;
    uint32_t now = GetTickCount(), passed = now - atomic_exchange(&last_tick, now);
    waited_for_lock += passed <= LONGEST_NAP ? passed : 0;
    return waited_for_lock;
}

// The end of the process, or TerminateThread, may have killed the lock's holder, and a garbage
// collector may have suspended it.
static void wait_for_lock(void) {
    if (native.is_exiting()) {
        session_process.lock = 0;
    } else if (count_waiting() > PATIENCE_FOR_LOCK) {
        session_abandon();
        session_end();
        session_process.lock = 0;
    } else {
        Sleep(1);
    }
}

// Windows cannot wait for a word in another process. All writers share one semaphore, and one that
// is woken for another's sake just asks again.
void system_wait(_Atomic uint32_t *word, uint32_t value, uint32_t microseconds) {
    if (*word != value)
        return;
    if (word == &session_process.lock)
        wait_for_lock();
    else if (WaitForSingleObject(handle_of(&present, WELCOME_ROOM), microseconds / 1000) ==
             WAIT_FAILED)
        Sleep(microseconds / 1000);
}

void system_wake(_Atomic uint32_t *word) {
    if (word == &session_process.lock)
        waited_for_lock = 0;
    else
        SetEvent(handle_of(&present, WELCOME_DOORBELL));
}

// Asking the system costs a hundred allocations, so a recent round counts as an answer.
bool system_collector_died(const WireHeader *header) {
    uint64_t last_round = header->last_round;
    return system_now() - last_round > SUSPICIOUS_SILENCE &&
           WaitForSingleObject(handle_of(&present, WELCOME_RECORDER), 0) != WAIT_TIMEOUT;
}
