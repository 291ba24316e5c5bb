// What the inline hooker needs from the system. Nothing here touches the program's heap or errno.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    INLINE_PAGE = 4096,
    INLINE_REACH = 1 << 30
};

// Returns a page of code, at most INLINE_REACH from `address`, or 0. It is never given back.
uintptr_t inline_system_allocate_near(uintptr_t address);

// Makes code writable, and leaves it executable. `*previous` is for the second function, which
// also makes every processor see the change.
bool inline_system_open_code(uintptr_t address, size_t size, uint32_t *previous);
void inline_system_close_code(uintptr_t address, size_t size, uint32_t previous);
