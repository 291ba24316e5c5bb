// Stands in for unwind/walk.h in 32-bit code, which has no unwind tables: it follows the chain of
// frame pointers. A stack is whole only if that leads through modules to ntdll.
#pragma once

#include "agent/unwind/unwind.h"
#include "agent/windows/modules.h"

enum {
    WALK_GRAIN_BITS = 16 // modules start at multiples of 64 KiB
};

// By grain: whether a module is there.
extern volatile bool walk_is_module[1 << (32 - WALK_GRAIN_BITS)];

typedef struct {
    uint32_t kept, added;
} StackChange;

// Returns the number of steps.
static ALWAYS_INLINE uint32_t walk_chain(UnwindStep *steps, const uintptr_t *frame) {
    const NT_TIB *stack = (const NT_TIB *)locals_environment();
    bool is_known = frame >= (const uintptr_t *)stack->StackLimit &&
                    frame < (const uintptr_t *)stack->StackBase;
    uintptr_t last = is_known ? (uintptr_t)stack->StackBase - 2 * sizeof *frame : 0;
    uint32_t count = 0;
    for (;;) {
        steps[count++].ip = frame[1];
        const uintptr_t *next = (const uintptr_t *)frame[0];
        if (next <= frame || frame[0] > last || frame[0] % sizeof *frame != 0 ||
            !walk_is_module[next[1] >> WALK_GRAIN_BITS])
            break;
        if (UNLIKELY(count == WIRE_MAX_FRAMES)) {
            steps[count].ip = WIRE_FRAME_CUT;
            return count + 1;
        }
        frame = next;
    }
    if (!code_range_holds(&modules_ntdll, steps[count - 1].ip))
        steps[count++].ip = WIRE_FRAME_UNFINISHED;
    return count;
}

static ALWAYS_INLINE StackChange walk_stack(Unwinder *unwinder, const uintptr_t *frame) {
    StackChange change = {0, walk_chain(unwinder->steps, frame)};
    while (change.added > 0 && change.kept < unwinder->depth &&
           unwinder->frames[change.kept + 1].ip == unwinder->steps[change.added - 1].ip)
        change = (StackChange){change.kept + 1, change.added - 1};
    return change;
}

static ALWAYS_INLINE void walk_commit(Unwinder *unwinder, StackChange change, uint64_t *out) {
    UnwindFrame *caller = &unwinder->frames[change.kept];
    for (const UnwindStep *step = unwinder->steps + change.added; step-- > unwinder->steps;)
        *out++ = (++caller)->ip = step->ip;
    unwinder->depth = change.kept + change.added;
}
