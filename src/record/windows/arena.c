// The arena's objects have no names, so only a process that heaptape hands them to can reach them.
// The header has a section of its own: an agent keeps that mapped for good, and the rings need not.
#include "record/windows/arena_sharing.h"

#include "base/memory.h"
#include "os/windows/wide.h"
#include "wire/records.h"
#include "wire/windows/clock.h"

#include <cpuid.h>
#include <string.h>

enum {
    RING_COUNT = 8192
};

struct Arena {
    HANDLE handles[WELCOME_HANDLES];
    WireHeader *header;
    WireClock clock;
    WireRing *rings[RING_COUNT];
};

static HANDLE room; // a process has one arena

static HANDLE create_section(uint64_t size, DWORD flags) {
    return CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE | flags,
                              (DWORD)(size >> 32), (DWORD)size, NULL);
}

static bool cycles_are_reliable(void) {
    const unsigned has_rdtscp = 1U << 27, is_invariant = 1U << 8;
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx) && (edx & has_rdtscp) &&
           __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && (edx & is_invariant);
}

Arena *arena_create(Error *error) {
    Arena *arena = memory_zeroed(1, sizeof *arena);
    HANDLE *handles = arena->handles;
    handles[WELCOME_RECORDER] = GetCurrentProcess();
    handles[WELCOME_DOORBELL] = CreateEventW(NULL, FALSE, FALSE, NULL);
    handles[WELCOME_ROOM] = room = CreateSemaphoreW(NULL, 0, RING_COUNT, NULL);
    handles[WELCOME_RINGS] = create_section((uint64_t)RING_COUNT * WIRE_RING_SIZE, SEC_RESERVE);
    if (handles[WELCOME_DOORBELL] && room && handles[WELCOME_RINGS])
        handles[WELCOME_HEADER] = create_section(WIRE_HEADER_SIZE, SEC_COMMIT);
    if (handles[WELCOME_HEADER])
        arena->header = MapViewOfFile(handles[WELCOME_HEADER], FILE_MAP_WRITE, 0, 0, 0);
    if (!arena->header) {
        char *cause = wide_error_text(GetLastError());
        error_set(error, "cannot create shared memory: %s.", cause);
        free(cause);
        arena_close(arena);
        return NULL;
    }
    const char *wanted = getenv("HEAPTAPE_CLOCK");
    bool cycles = wanted && *wanted ? strcmp(wanted, "tsc") == 0 : cycles_are_reliable();
    arena->header->clock = arena->clock = cycles ? WIRE_CLOCK_CYCLES : WIRE_CLOCK_MONOTONIC;
    arena->header->ring_count = RING_COUNT;
    return arena;
}

void arena_close(Arena *arena) {
    if (arena->header) {
        arena->header->state = WIRE_STOPPED;
        UnmapViewOfFile(arena->header);
    }
    for (size_t index = 0; index < RING_COUNT; index++)
        if (arena->rings[index])
            UnmapViewOfFile(arena->rings[index]);
    for (WelcomeHandle kind = 0; kind < WELCOME_HANDLES; kind++)
        if (kind != WELCOME_RECORDER && arena->handles[kind])
            CloseHandle(arena->handles[kind]);
    free(arena);
}

WireHeader *arena_header(const Arena *arena) {
    return arena->header;
}

uint32_t arena_ring_count(const Arena *arena) {
    (void)arena;
    return RING_COUNT;
}

// All of it is committed, since the writer may name any place in it.
WireRing *arena_ring(Arena *arena, uint32_t index) {
    uint64_t offset = (uint64_t)index * WIRE_RING_SIZE;
    void *view = arena->rings[index]
                     ? NULL
                     : MapViewOfFile(arena->handles[WELCOME_RINGS], FILE_MAP_WRITE,
                                     (DWORD)(offset >> 32), (DWORD)offset, WIRE_RING_SIZE);
    if (view && VirtualAlloc(view, WIRE_RING_SIZE, MEM_COMMIT, PAGE_READWRITE))
        arena->rings[index] = view;
    else if (view)
        UnmapViewOfFile(view);
    return arena->rings[index];
}

void arena_recycle(Arena *arena, uint32_t index) {
    memset(arena->rings[index], 0, sizeof(WireRing));
    arena->header->rings[index] = WIRE_RING_FREE;
}

bool arena_share(const Arena *arena, HANDLE process, Welcome *welcome) {
    static const DWORD rights[WELCOME_HANDLES] = {[WELCOME_HEADER] = FILE_MAP_READ | FILE_MAP_WRITE,
                                                  [WELCOME_RINGS] = FILE_MAP_READ | FILE_MAP_WRITE,
                                                  [WELCOME_DOORBELL] = EVENT_MODIFY_STATE,
                                                  [WELCOME_ROOM] = SYNCHRONIZE,
                                                  [WELCOME_RECORDER] = SYNCHRONIZE};
    *welcome = (Welcome){WELCOME_MAGIC, WIRE_VERSION, .recorder_id = GetCurrentProcessId()};
    for (WelcomeHandle kind = 0; kind < WELCOME_HANDLES; kind++) {
        HANDLE theirs;
        if (!DuplicateHandle(GetCurrentProcess(), arena->handles[kind], process, &theirs,
                             rights[kind], FALSE, 0)) {
            DWORD cause = GetLastError();
            arena_unshare(process, welcome);
            SetLastError(cause);
            return false;
        }
        welcome->handles[kind] = (uint32_t)(uintptr_t)theirs;
    }
    return true;
}

void arena_unshare(HANDLE process, const Welcome *welcome) {
    for (WelcomeHandle kind = 0; kind < WELCOME_HANDLES; kind++)
        if (welcome->handles[kind] != 0)
            DuplicateHandle(process, (HANDLE)(uintptr_t)welcome->handles[kind], NULL, NULL, 0,
                            FALSE, DUPLICATE_CLOSE_SOURCE);
}

void arena_sleep(Arena *arena, uint32_t microseconds) {
    if (arena->header->doorbell == 0)
        WaitForSingleObject(arena->handles[WELCOME_DOORBELL], (microseconds + 999) / 1000);
}

void arena_wake_writer(WireRing *ring) {
    (void)ring;
    ReleaseSemaphore(room, 1, NULL);
}

uint64_t arena_nanoseconds(const Arena *arena) {
    (void)arena;
    return wire_nanoseconds();
}

uint64_t arena_stamp(const Arena *arena) {
    _mm_lfence();
    uint64_t stamp =
        arena->clock == WIRE_CLOCK_CYCLES ? __rdtsc() : wire_nanoseconds() << WIRE_KIND_BITS;
    _mm_lfence();
    return stamp;
}
