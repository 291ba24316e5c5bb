// Copies the first instructions of a function to another place, where they do the same and then
// go on in the function.
#pragma once

#include "agent/inline/hook.h"

enum {
    RELOCATE_ROOM = 64
};

// Moves the instructions that overlap the first `size` bytes of the hook's function. `out`
// receives the code that is to stand at `hook->original`. Sets the hook's places.
InlineRefusal relocate_start(InlineHook *hook, size_t size, uint8_t out[RELOCATE_ROOM]);

// Writes the 5 bytes of a jump that is to stand at `from`. Returns false if that is too far.
bool relocate_write_jump(uint8_t *out, uintptr_t from, uintptr_t to);
// The same for any distance, in up to 14 bytes.
void relocate_write_far_jump(uint8_t *out, uintptr_t from, uintptr_t to);
