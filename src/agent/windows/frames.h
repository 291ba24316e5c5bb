// What differs between the widths, besides the walk itself.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef void FrameUser(uintptr_t first, size_t second, const uintptr_t *frame);

// Calls `use` with a frame that the unwinder can start from. On x64, a compiler's frame pointer
// may point anywhere in its frame.
void frames_call(uintptr_t first, size_t second, FrameUser *use);

void frames_note_module(uintptr_t start, uintptr_t end);
void frames_forget_module(uintptr_t start, uintptr_t end);
