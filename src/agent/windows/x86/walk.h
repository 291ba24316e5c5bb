// Stands in for unwind/walk.h in 32-bit code, which has no unwind tables: it follows the chain of
// frame pointers, and epilogues where those tell more. A stack is whole only if that leads through
// modules to ntdll.
#pragma once

#include "agent/unwind/unwind.h"
#include "agent/windows/modules.h"
#include "agent/windows/x86/epilogue.h"

enum {
    WALK_GRAIN_BITS = 16 // modules start at multiples of 64 KiB
};

// By grain: whether a module is there.
extern volatile bool walk_is_module[1 << (32 - WALK_GRAIN_BITS)];

typedef struct {
    uint32_t kept, added;
} StackChange;

typedef struct {
    const uintptr_t *return_at; // of the frame that was just left
    const uintptr_t *sp;        // NULL if the arguments between the two are unknown
    const uintptr_t *bp;
    const uintptr_t *end; // of the stack
} Walk;

static ALWAYS_INLINE bool walk_has_code(const Walk *walk, const uintptr_t *place) {
    return place > walk->return_at && place < walk->end &&
           walk_is_module[*place >> WALK_GRAIN_BITS];
}

static ALWAYS_INLINE bool walk_step(Walk *walk) {
    Epilogue epilogue = epilogue_find(*walk->return_at);
    const uintptr_t *place =
        walk->sp && epilogue.return_at != EPILOGUE_NONE ? walk->sp + epilogue.return_at : NULL;
    if (place && place != walk->bp + 1 && walk_has_code(walk, place) &&
        epilogue_follows_call(*place)) {
        if (epilogue.bp_at != EPILOGUE_NONE)
            walk->bp = (const uintptr_t *)walk->sp[epilogue.bp_at];
    } else {
        place = walk->bp + 1;
        if ((uintptr_t)place % sizeof *place != 0 || walk->bp <= walk->return_at ||
            !walk_has_code(walk, place))
            return false;
        walk->bp = (const uintptr_t *)*walk->bp;
    }
    walk->return_at = place;
    walk->sp = epilogue.arguments != EPILOGUE_NO_ARGUMENTS ? place + 1 + epilogue.arguments : NULL;
    return true;
}

// Returns the number of steps.
static ALWAYS_INLINE uint32_t walk_chain(UnwindStep *steps, const uintptr_t *frame) {
    const NT_TIB *stack = (const NT_TIB *)locals_environment();
    Walk walk = {frame + 1, frame + 2, (const uintptr_t *)frame[0], stack->StackBase};
    walk.end = frame >= (const uintptr_t *)stack->StackLimit && frame < walk.end ? walk.end : frame;
    uint32_t count = 0;
    do {
        if (UNLIKELY(count == WIRE_MAX_FRAMES)) {
            steps[count].ip = WIRE_FRAME_CUT;
            return count + 1;
        }
        steps[count++].ip = *walk.return_at;
    } while (walk_step(&walk));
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
