#include "agent/inline/system.h"

#include <windows.h>

enum {
    GRAIN = 1 << 16
};

static uintptr_t try_page(uintptr_t wish) {
    return (uintptr_t)VirtualAlloc((void *)wish, INLINE_PAGE, MEM_RESERVE | MEM_COMMIT,
                                   PAGE_EXECUTE_READ);
}

uintptr_t inline_system_allocate_near(uintptr_t address) {
    if (sizeof address == 4)
        return try_page(0);
    uintptr_t page = 0;
    for (uintptr_t gap = GRAIN; !page && gap < INLINE_REACH - GRAIN; gap += gap / 8 + GRAIN) {
        page = address > gap + GRAIN ? try_page((address - gap) / GRAIN * GRAIN) : 0;
        page = page ? page : try_page((address + gap) / GRAIN * GRAIN);
    }
    return page;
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
