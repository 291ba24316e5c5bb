// Sends every call of a function to another, by a jump at its start. For x86-64 and 32-bit x86.
//
//     function: jump ─► [island ─►] relay ─► replacement
//               rest ◄───────────── original: the instructions that the jump has displaced
//
// A jump that replaces one instruction, in one store, is safe while other threads run. Where the
// first instruction is too short for a long jump, a short one leads to an *island* in nearby
// padding. Failing that, the jump covers several instructions and needs a pause.
//
// The function's page must be code that is not writable. A hook is never removed, since a thread
// may be inside it at any time. Calls of inline_prepare and inline_commit must not overlap.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    INLINE_READY,
    INLINE_UNKNOWN_INSTRUCTION,
    INLINE_TOO_SHORT,
    INLINE_JUMPED_INTO,
    INLINE_IMMOVABLE,
    INLINE_NO_MEMORY,
    INLINE_PROTECTED
} InlineRefusal;

typedef struct {
    uintptr_t copy, source;
} InlinePlace;

typedef struct InlineHook {
    uintptr_t function;
    uintptr_t original; // does what the function did
    bool needs_pause;
    // The rest is private.
    uint8_t patch[5], patch_size, moved_count, place_count;
    uintptr_t relay, island;
    InlinePlace places[6];
    const struct InlineHook *next;
} InlineHook;

// Builds a hook, and leaves the function working as before. `size` is the function's, or 0 if that
// is unknown. `alone` says that no other thread can run until the commit.
InlineRefusal inline_prepare(InlineHook *hook, uintptr_t function, size_t size,
                             uintptr_t replacement, bool alone);

// Puts a prepared hook into effect; it must stay where it is from now on. If it needs a pause, all
// other threads must be stopped, and none at an address in its hazard.
InlineRefusal inline_commit(InlineHook *hook);

static inline uintptr_t inline_hazard_start(const InlineHook *hook) {
    return hook->function + 1;
}

static inline size_t inline_hazard_size(const InlineHook *hook) {
    return hook->patch_size - 1U;
}

// For unwinding a thread that was interrupted at `address`: the place in the program at which it
// would have the same registers and stack. No return address ever lies in a hook's own code.
// Safe from any thread and any signal handler.
uintptr_t inline_source_of(uintptr_t address);

// Completes "it cannot be hooked, since ".
const char *inline_explain(InlineRefusal refusal);
