#include "agent/inline/system.h"

#include <windows.h>

enum {
    GRAIN = 1 << 16
};

static uintptr_t try_page(uintptr_t wish) {
    return (uintptr_t)VirtualAlloc((void *)wish, INLINE_PAGE, MEM_RESERVE | MEM_COMMIT,
                                   PAGE_EXECUTE_READ);
}

static uintptr_t search(uintptr_t address, bool upwards) {
    uintptr_t page = 0;
    for (uintptr_t gap = GRAIN;
         !page && gap < INLINE_REACH - GRAIN && (upwards || address > gap + GRAIN);
         gap += gap / 8 + GRAIN)
        page = try_page((upwards ? address + gap : address - gap) / GRAIN * GRAIN);
    return page;
}

// The gaps below ntdll are the places of system DLLs that the process has yet to load.
uintptr_t inline_system_allocate_near(uintptr_t address) {
    if (sizeof address == 4)
        return try_page(0);
    uintptr_t page = search(address, true);
    return page ? page : search(address, false);
}

bool inline_system_open_code(uintptr_t address, size_t size, uint32_t *previous) {
    DWORD protection = 0;
    bool opened = VirtualProtect((void *)address, size, PAGE_EXECUTE_READWRITE, &protection);
    *previous = protection;
    return opened;
}

void inline_system_close_code(uintptr_t address, size_t size, uint32_t previous) {
    VirtualProtect((void *)address, size, previous, &(DWORD){0});
    FlushInstructionCache(GetCurrentProcess(), (void *)address, size);
}
