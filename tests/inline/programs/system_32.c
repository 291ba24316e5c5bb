// The hooker's system part for 32-bit tests, in which any address is near.
#include "agent/inline/system.h"

#include <sys/mman.h>

uintptr_t inline_system_allocate_near(uintptr_t address) {
    void *page = mmap(NULL, INLINE_PAGE, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return page == MAP_FAILED ? 0 : (uintptr_t)page;
}

bool inline_system_open_code(uintptr_t address, size_t size, uint32_t *previous) {
    *previous = PROT_READ | PROT_EXEC;
    size_t lead = address % INLINE_PAGE;
    return mprotect((void *)(address - lead), lead + size, *previous | PROT_WRITE) == 0;
}

void inline_system_close_code(uintptr_t address, size_t size, uint32_t previous) {
    size_t lead = address % INLINE_PAGE;
    mprotect((void *)(address - lead), lead + size, previous);
}
