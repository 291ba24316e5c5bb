// When the walk may assume a frame pointer, in code without unwind information. Only for
// TARGET_GUESSES_FRAMES.
#pragma once

#include "agent/unwind/unwind.h"

// A register that is no frame pointer may lead to a coroutine's stack that has since been unmapped.
// So a guess, and all that follows from it, stays on the stack that the thread was started on.
// Returns whether the bytes from `start` to `end` lie there.
bool guess_is_on_own_stack(Unwinder *unwinder, uintptr_t start, uintptr_t end);

// Whether a guess that has led to this return address has passed over frames: it follows a direct
// call of a function that has unwind information.
bool guess_is_refuted(Unwinder *unwinder, uintptr_t ip);
