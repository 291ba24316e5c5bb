#include "agent/inline/system.h"

#include "wire/linux/syscall.h"

#include <sys/mman.h>

enum {
    CODE = PROT_READ | PROT_EXEC,
    LOWEST_ADDRESS = 1 << 20, // what a null pointer leads to stays unmapped
    STACK_ROOM = 120 << 20    // the kernel leaves the main stack at least this
};

extern long *__libc_stack_end; // NOLINT(bugprone-reserved-identifier)

// Where the wish is taken, the kernel chooses.
static uintptr_t try_page(uintptr_t wish, uintptr_t address) {
    long page = RAW(SYS_mmap, wish / INLINE_PAGE * INLINE_PAGE, INLINE_PAGE, CODE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw_failed(page))
        return 0;
    if ((uintptr_t)page - address + INLINE_REACH <= 2 * (uintptr_t)INLINE_REACH)
        return (uintptr_t)page;
    RAW(SYS_munmap, page, INLINE_PAGE);
    return 0;
}

uintptr_t inline_system_allocate_near(uintptr_t address) {
    uintptr_t page = try_page(0, address);
    // Below first: above a program, the page would be in the way of brk.
    for (uintptr_t gap = 1 << 16; !page && gap < INLINE_REACH && gap + LOWEST_ADDRESS < address;
         gap += gap / 4)
        page = try_page(address - gap, address);
    for (uintptr_t gap = 1 << 16;
         !page && gap < INLINE_REACH && address + gap + STACK_ROOM < (uintptr_t)__libc_stack_end;
         gap += gap / 4)
        page = try_page(address + gap, address);
    return page;
}

static bool protect(uintptr_t address, size_t size, uint32_t protection) {
    uintptr_t page = address / INLINE_PAGE * INLINE_PAGE;
    return RAW(SYS_mprotect, page, address + size - page, protection) == 0;
}

bool inline_system_open_code(uintptr_t address, size_t size, uint32_t *previous) {
    *previous = CODE; // the kernel does not tell
    return protect(address, size, CODE | PROT_WRITE);
}

// Taking a permission away interrupts each processor that runs this process, which then fetches
// its instructions anew.
void inline_system_close_code(uintptr_t address, size_t size, uint32_t previous) {
    protect(address, size, previous);
}
