// The fast unwinder. It is inline because it is most of the cost of recording.
//
// Consecutive stacks of a thread mostly differ in a few inner frames. The walk stops at a frame of
// the previous stack if every word that led from there to the outermost frame is unchanged. Those
// loads do not depend on each other, so they cost a cycle or two each, and the result is exact.
#pragma once

#include "agent/unwind/full.h"
#include "agent/unwind/rules.h"

// The new stack is the outermost `kept` frames of the previous one, then `added` steps.
typedef struct {
    uint32_t kept, added;
} StackChange;

// Returns 0 if the checks all hold, or else how many there are up to the innermost that fails.
// The order matters: an outer word is read only once a real walk would have read it.
static ALWAYS_INLINE uint32_t walk_check(const UnwindCheck *checks, uint32_t count) {
    const UnwindCheck *check = checks + count;
    for (; check >= checks + 4; check -= 4) {
        if (*check[-1].place != check[-1].value || *check[-2].place != check[-2].value ||
            *check[-3].place != check[-3].value || *check[-4].place != check[-4].value)
            break;
    }
    while (check > checks && *check[-1].place == check[-1].value)
        check--;
    return (uint32_t)(check - checks);
}

static inline StackChange walk_end_early(Unwinder *unwinder, UnwindStep *end, uintptr_t marker) {
    // Where a stack is cut depends on its depth, so no later walk may keep a part of this one.
    for (UnwindStep *step = unwinder->steps; marker == WIRE_FRAME_CUT && step < end; step++)
        *step = (UnwindStep){.ip = step->ip};
    *end = (UnwindStep){.ip = marker};
    return (StackChange){0, (uint32_t)(end + 1 - unwinder->steps)};
}

// Leaves the new frames in `unwinder->steps`, innermost first. `frame` is as for events_allocate.
static ALWAYS_INLINE StackChange walk_stack(Unwinder *unwinder, const uintptr_t *frame) {
    uintptr_t bp = frame[0], ip = frame[1], sp = (uintptr_t)(frame + 2);
    const UnwindFrame *known = &unwinder->frames[unwinder->depth];
    UnwindStep *step = unwinder->steps;
    for (;;) {
        while (known->sp < sp)
            known--;
        if (known->ip == ip && known->sp == sp && (known->bp == bp || !known->needs_bp)) {
            uint32_t failed = walk_check(unwinder->checks, known->checks);
            StackChange change = {(uint32_t)(known - unwinder->frames),
                                  (uint32_t)(step - unwinder->steps)};
            if (failed == 0 && LIKELY(change.kept + change.added <= WIRE_MAX_FRAMES))
                return change;
            while (known->checks >= failed && known > unwinder->frames)
                known--;
        }
        if (UNLIKELY(step == unwinder->steps + WIRE_MAX_FRAMES))
            return walk_end_early(unwinder, step, WIRE_FRAME_CUT);
        uint32_t rule = rules_peek(ip);
        if (UNLIKELY(!(rule & RULE_STEPS))) {
            rule = rule ? rule : rules_find(unwinder, ip);
            if (!(rule & RULE_STEPS)) {
                if (rule == RULE_FULL)
                    break;
                *step++ = (UnwindStep){ip, sp, bp, 0};
                return rule == RULE_OUTERMOST
                           ? (StackChange){0, (uint32_t)(step - unwinder->steps)}
                           : walk_end_early(unwinder, step, WIRE_FRAME_UNFINISHED);
            }
        }
        *step++ = (UnwindStep){ip, sp, bp, rule};
        uintptr_t floor = rule & RULE_USES_BP ? bp : sp;
        sp = floor + rule_cfa_offset(rule);
        if (UNLIKELY(floor < unwinder->readable_start || floor >= unwinder->readable_end ||
                     sp > unwinder->readable_end) &&
            !unwinder_reach(unwinder, floor, sp))
            break;
        ip = ((const uintptr_t *)sp)[-1];
        // Without a saved bp this reads the return address again, which spares a branch.
        uintptr_t below = rule_bp_offset(rule);
        uintptr_t saved = *(const uintptr_t *)(sp - MAX_OF(below, 8));
        bp = below ? saved : bp;
        if (UNLIKELY(ip == 0)) { // some coroutine libraries end a stack this way
            step[-1].rule = 0;
            return (StackChange){0, (uint32_t)(step - unwinder->steps)};
        }
    }
    return (StackChange){0, full_unwind(unwinder)};
}

// Makes the walked stack the previous one, and writes its added frames to `out`, outermost first.
static ALWAYS_INLINE void walk_commit(Unwinder *unwinder, StackChange change, uint64_t *out) {
    UnwindFrame *caller = &unwinder->frames[change.kept];
    UnwindCheck *checks = unwinder->checks;
    uint32_t count = caller->checks, needs_bp = caller->needs_bp;
    for (const UnwindStep *step = unwinder->steps + change.added; step-- > unwinder->steps;) {
        uint32_t rule = step->rule;
        uintptr_t below = rule_bp_offset(rule);
        checks[count] = (UnwindCheck){(const uintptr_t *)(caller->sp - below), caller->bp};
        count += needs_bp & (below != 0);
        checks[count] = (UnwindCheck){(const uintptr_t *)(caller->sp - 8), caller->ip};
        count += rule != 0;
        needs_bp = (rule & RULE_USES_BP) | (needs_bp & (below == 0));
        *++caller = (UnwindFrame){step->ip, step->sp, step->bp, count, needs_bp};
        *out++ = step->ip;
    }
    unwinder->depth = change.kept + change.added;
}
