#include "os/os.h"

#include <windows.h>

// Large pages need a privilege that users do not have.
void *os_table_allocate(size_t size) {
    return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void os_table_free(void *table, size_t size) {
    (void)size;
    if (table)
        VirtualFree(table, 0, MEM_RELEASE);
}

unsigned os_processor_count(void) {
    DWORD_PTR allowed = 0, all;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    // A process that spans several groups of processors has no mask.
    return allowed ? (unsigned)__builtin_popcountll(allowed)
                   : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

void os_thread_set_background(bool background) {
    // THREAD_MODE_BACKGROUND_BEGIN would yield more, but also slows reading to a crawl.
    SetThreadPriority(GetCurrentThread(),
                      background ? THREAD_PRIORITY_BELOW_NORMAL : THREAD_PRIORITY_NORMAL);
}

// Large pages need a privilege there.
void os_prefer_huge_pages(void *block) {
    (void)block;
}
