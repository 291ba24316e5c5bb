// The fast unwinder. It is inline because it is most of the cost of recording.
//
// Consecutive stacks of a thread mostly differ in a few inner frames. The walk stops at a frame of
// the previous stack if every word that led from there to the outermost frame is unchanged. Those
// loads do not depend on each other, so they cost a cycle or two each, and the result is exact.
//
// Most optimised code finds its frames from sp alone. A *plain* walk assumes that and ignores bp,
// which halves the work. At the first frame that needs more, the general walk takes over.
#pragma once

#include "agent/unwind/full.h"
#include "agent/unwind/guess.h"
#include "agent/unwind/rules.h"

// The new stack is the outermost `kept` frames of the previous one, then `added` steps.
typedef struct {
    uint32_t kept, added;
    bool plain;
} StackChange;

typedef struct {
    uintptr_t ip, sp;
    const UnwindFrame *known; // the innermost frame of the previous stack that may yet be met
    UnwindStep *step;
} Walk;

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

// The walk stands at `known`. Returns whether the rest is unchanged, or else passes what has
// changed.
static ALWAYS_INLINE bool walk_join(const Unwinder *unwinder, Walk *walk, StackChange *change) {
    uint32_t failed = walk_check(unwinder->checks, walk->known->checks);
    change->kept = (uint32_t)(walk->known - unwinder->frames);
    change->added = (uint32_t)(walk->step - unwinder->steps);
    if (failed == 0 && LIKELY(change->kept + change->added <= WIRE_MAX_FRAMES))
        return true;
    while (walk->known->checks >= failed && walk->known > unwinder->frames)
        walk->known--;
    return false;
}

// In recursive code, inner frames often recur at their places under different callers. Each try to
// join there fails, at a cost. So after such failures a walk makes no try below `restless_end`. It
// expects each frame to be as large as the one that was there, so that no load waits for a rule.
static ALWAYS_INLINE void walk_retrace(Unwinder *unwinder, Walk *walk, uintptr_t limit) {
    uintptr_t start = walk->sp, end = MIN_OF(unwinder->restless_end, limit), changed = start;
    while (walk->known->sp == walk->sp && walk->known[-1].sp <= end) {
        uint64_t rule = rules_peek_unchecked(walk->ip);
        uintptr_t expected = walk->known[-1].sp;
        uintptr_t error = walk->sp + (rule >> RULE_CFA_SHIFT) * 8 - expected;
        __asm__("" : "+r"(error)); // or the compiler would use the sum for `expected`
        if (!rule_is_from_sp(rule) || error != 0)
            break;
        walk->step->ip = walk->ip;
        walk->step->sp = walk->sp;
        walk->step++->rule = (uint32_t)rule;
        walk->sp = expected;
        walk->ip = ((const uintptr_t *)expected)[-1];
        uintptr_t differs = 0 - (uintptr_t)(walk->ip != (--walk->known)->ip);
        changed = MAX_OF(changed, expected & differs);
    }
    // It ends where a quarter of the way has seen all the change.
    unwinder->restless_end &= 0 - (uintptr_t)(4 * (changed - start) > walk->sp - start);
}

// Returns false, with `walk` where it stopped, if the general walk must go on.
static ALWAYS_INLINE bool walk_plainly(Unwinder *unwinder, Walk *walk, StackChange *change) {
    // A frame takes at least a word, so this also bounds the number of steps.
    uintptr_t limit =
        MIN_OF(unwinder->readable_end, walk->sp + (WIRE_MAX_FRAMES - 1) * sizeof(uintptr_t));
    if (UNLIKELY(walk->sp < unwinder->readable_start))
        return false;
    uint32_t failures = 0;
    if (unwinder->restless_end != 0) {
        walk_retrace(unwinder, walk, limit);
        failures = unwinder->restless_end != 0;
    }
    for (;;) {
        while (walk->known->sp < walk->sp)
            walk->known--;
        if (walk->known->ip == walk->ip && walk->known->sp == walk->sp) {
            if (UNLIKELY(walk->known->needs_bp))
                return false;
            if (walk_join(unwinder, walk, change)) {
                if (UNLIKELY(failures >= 2))
                    unwinder->restless_end = walk->sp;
                return true;
            }
            failures++;
        }
        uint64_t rule = rules_peek_unchecked(walk->ip);
        uintptr_t cfa = walk->sp + (rule >> RULE_CFA_SHIFT) * 8;
        if (UNLIKELY(!rule_is_from_sp(rule) || cfa > limit))
            return false;
        walk->step->ip = walk->ip;
        walk->step->sp = walk->sp;
        walk->step++->rule = (uint32_t)rule;
        walk->sp = cfa;
        walk->ip = ((const uintptr_t *)cfa)[-1];
    }
}

// Returns the caller's bp. Without a saved one this reads another word, which spares a
// branch.
static ALWAYS_INLINE uintptr_t walk_restore_bp(uint32_t rule, uintptr_t cfa, uintptr_t bp) {
    uintptr_t below = rule_bp_offset(rule),
              saved = *(const uintptr_t *)(cfa + TARGET_HOME_SPACE - MAX_OF(below, 8));
    return below ? saved : bp;
}

static inline StackChange walk_end(const Unwinder *unwinder, const UnwindStep *end) {
    return (StackChange){.added = (uint32_t)(end - unwinder->steps)};
}

static inline StackChange walk_end_early(Unwinder *unwinder, UnwindStep *end, uintptr_t marker) {
    // Where a stack is cut depends on its depth, so no later walk may keep a part of this one.
    for (UnwindStep *step = unwinder->steps; marker == WIRE_FRAME_CUT && step < end; step++)
        *step = (UnwindStep){.ip = step->ip};
    *end = (UnwindStep){.ip = marker};
    return walk_end(unwinder, end + 1);
}

// Generated code, and the stubs that call it, have no unwind information and mostly keep a frame
// pointer. What was found by assuming one counts only if the walk met generated code and came to a
// proper end. Otherwise the stack ends at `guess`, the first such step.
static inline StackChange walk_end_at_guess(Unwinder *unwinder, UnwindStep *guess) {
    guess->rule = 0;
    return walk_end_early(unwinder, guess + 1, WIRE_FRAME_UNFINISHED);
}

static ALWAYS_INLINE bool walk_may_guess(Unwinder *unwinder, uint32_t rule, uintptr_t sp,
                                         uintptr_t bp) {
    return TARGET_GUESSES_FRAMES && (rule == RULE_GENERATED || rule == RULE_UNFINISHED) &&
           bp % sizeof bp == 0 && guess_is_on_own_stack(unwinder, sp, bp);
}

// `bp` is that of the innermost frame.
static ALWAYS_INLINE StackChange walk_generally(Unwinder *unwinder, Walk walk, uintptr_t bp) {
    for (UnwindStep *step = unwinder->steps; step < walk.step; step++) {
        step->bp = bp;
        bp = walk_restore_bp(step->rule, step->sp + rule_cfa_offset(step->rule), bp);
    }
    UnwindStep *guess = NULL;
    bool met_generated = false;
    for (StackChange change = {0};;) {
        if (UNLIKELY(walk.ip == 0 && walk.step > unwinder->steps)) {
            if (guess)
                break;
            walk.step[-1].rule = 0; // some coroutine libraries end a stack this way
            return walk_end(unwinder, walk.step);
        }
        while (walk.known->sp < walk.sp)
            walk.known--;
        if (walk.known->ip == walk.ip && walk.known->sp == walk.sp &&
            (walk.known->bp == bp || !walk.known->needs_bp) && (!guess || met_generated) &&
            walk_join(unwinder, &walk, &change))
            return change;
        if (UNLIKELY(walk.step == unwinder->steps + WIRE_MAX_FRAMES))
            return walk_end_early(unwinder, walk.step, WIRE_FRAME_CUT);
        uint32_t rule = rules_peek(walk.ip);
        bool guesses = false;
        if (UNLIKELY(!(rule & RULE_STEPS))) {
            rule = rule ? rule : rules_find(unwinder, walk.ip);
            if (rule == RULE_FULL)
                break;
            if (walk_may_guess(unwinder, rule, walk.sp, bp)) {
                guesses = true;
                met_generated |= rule == RULE_GENERATED;
                rule = RULE_BY_FRAME_POINTER;
                guess = guess ? guess : walk.step;
            }
            if (!(rule & RULE_STEPS)) {
                if (guess && (rule != RULE_OUTERMOST || !met_generated))
                    break;
                *walk.step++ = (UnwindStep){walk.ip, walk.sp, bp, 0};
                return rule == RULE_OUTERMOST
                           ? walk_end(unwinder, walk.step)
                           : walk_end_early(unwinder, walk.step, WIRE_FRAME_UNFINISHED);
            }
        }
        *walk.step++ = (UnwindStep){walk.ip, walk.sp, bp, rule};
        uintptr_t floor = rule & RULE_USES_BP ? bp : walk.sp;
        walk.sp = floor + rule_cfa_offset(rule);
        if (UNLIKELY(guess) && !guess_is_on_own_stack(unwinder, floor, walk.sp))
            break;
        if (UNLIKELY(floor < unwinder->readable_start || floor >= unwinder->readable_end ||
                     walk.sp > unwinder->readable_end) &&
            !unwinder_reach(unwinder, floor, walk.sp))
            break;
        walk.ip = ((const uintptr_t *)walk.sp)[-1];
        bp = walk_restore_bp(rule, walk.sp, bp);
        if (UNLIKELY(guesses) && guess_is_refuted(unwinder, walk.ip))
            break;
    }
    return guess ? walk_end_at_guess(unwinder, guess)
                 : (StackChange){.added = full_unwind(unwinder)};
}

// Leaves the new frames in `unwinder->steps`, innermost first. `frame` is as for events_allocate.
static ALWAYS_INLINE StackChange walk_stack(Unwinder *unwinder, const uintptr_t *frame) {
    Walk walk = {frame[1], (uintptr_t)(frame + 2), &unwinder->frames[unwinder->depth],
                 unwinder->steps};
    StackChange change = {.plain = true};
    return walk_plainly(unwinder, &walk, &change) ? change
                                                  : walk_generally(unwinder, walk, frame[0]);
}

static ALWAYS_INLINE void walk_commit_plainly(Unwinder *unwinder, StackChange change,
                                              uint64_t *out) {
    UnwindFrame *caller = &unwinder->frames[change.kept];
    uint32_t count = caller->checks;
    UnwindCheck *check = &unwinder->checks[count];
    uintptr_t ip = caller->ip, sp = caller->sp;
    for (const UnwindStep *step = unwinder->steps + change.added; step-- > unwinder->steps;) {
        *check++ = (UnwindCheck){(const uintptr_t *)sp - 1, ip};
        caller++;
        *out++ = caller->ip = ip = step->ip;
        caller->sp = sp = step->sp;
        caller->checks = ++count;
        caller->needs_bp = false;
    }
}

static ALWAYS_INLINE void walk_commit_generally(Unwinder *unwinder, StackChange change,
                                                uint64_t *out) {
    UnwindFrame *caller = &unwinder->frames[change.kept];
    UnwindCheck *checks = unwinder->checks;
    uint32_t count = caller->checks, needs_bp = caller->needs_bp;
    for (const UnwindStep *step = unwinder->steps + change.added; step-- > unwinder->steps;) {
        uint32_t rule = step->rule;
        uintptr_t below = rule_bp_offset(rule);
        checks[count] =
            (UnwindCheck){(const uintptr_t *)(caller->sp + TARGET_HOME_SPACE - below), caller->bp};
        count += needs_bp & (below != 0);
        checks[count] = (UnwindCheck){(const uintptr_t *)(caller->sp - 8), caller->ip};
        count += rule != 0;
        needs_bp = (rule & RULE_USES_BP) | (needs_bp & (below == 0));
        *++caller = (UnwindFrame){step->ip, step->sp, step->bp, count, needs_bp};
        *out++ = step->ip;
    }
}

// Makes the walked stack the previous one, and writes its added frames to `out`, outermost first.
static ALWAYS_INLINE void walk_commit(Unwinder *unwinder, StackChange change, uint64_t *out) {
    if (change.plain)
        walk_commit_plainly(unwinder, change, out);
    else
        walk_commit_generally(unwinder, change, out);
    unwinder->depth = change.kept + change.added;
}
