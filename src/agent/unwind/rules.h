// How to step over the frame of one return address, in 31 bits, cached for the whole process.
//
//     | CFA offset / 8, 21 bits | words from the CFA down to the saved bp, or 0, 8 bits | kind, 2 |
//
// The saved bp counts from the end of any home space above the CFA.
// The return address is always the word below the CFA. A cache entry is one word, so threads share
// the cache without a lock: | address >> RULES_INDEX_BITS | rule |.
#pragma once

#include "agent/target.h"
#include "agent/unwind/unwind.h"
#include "base/compiler.h"

#include <stdatomic.h>

enum {
    RULE_FROM_SP = 2,
    RULE_FROM_BP = 3,
    RULE_STEPS = 2,   // the bit that both have
    RULE_USES_BP = 1, // the bit that tells them apart
    // These are whole rules.
    RULE_OUTERMOST = 1,
    RULE_UNFINISHED = 1 | 4, // there is no unwind information
    RULE_GENERATED = 1 | 16, // nor a module, but there may be a frame pointer
    RULE_FULL = 1 | 8,       // it does not fit in a rule

    RULE_BITS = 31,
    RULE_BP_SHIFT = 2,
    RULE_BP_MASK = 255,
    RULE_CFA_SHIFT = 10,
    RULE_MOST_READ_BELOW = RULE_BP_MASK * 8,
    RULE_BY_FRAME_POINTER = 2 << RULE_CFA_SHIFT | 2 << RULE_BP_SHIFT | RULE_FROM_BP,
    RULES_INDEX_BITS = 14
};

extern _Atomic uint64_t rules_cache[1 << RULES_INDEX_BITS];

static ALWAYS_INLINE uintptr_t rule_cfa_offset(uint32_t rule) {
    return (uintptr_t)(rule >> RULE_CFA_SHIFT) * 8;
}

static ALWAYS_INLINE uintptr_t rule_bp_offset(uint32_t rule) {
    return (uintptr_t)(rule >> RULE_BP_SHIFT & RULE_BP_MASK) * 8;
}

// The rule if it is cached in the first place, and otherwise 0 or a number of more than RULE_BITS.
static ALWAYS_INLINE uint64_t rules_peek_unchecked(uintptr_t ip) {
    uint64_t entry =
        atomic_load_explicit(&rules_cache[ip % (1 << RULES_INDEX_BITS)], memory_order_acquire);
    return entry ^ (ip >> RULES_INDEX_BITS << RULE_BITS);
}

static ALWAYS_INLINE bool rule_is_from_sp(uint64_t unchecked) {
    return (unchecked & ~(uint64_t)((1U << RULE_BITS) - 1 - RULE_FROM_BP)) == RULE_FROM_SP;
}

// Returns the rule if it is cached in the first place, and otherwise 0.
static ALWAYS_INLINE uint32_t rules_peek(uintptr_t ip) {
    uint64_t rule = rules_peek_unchecked(ip);
    return LIKELY(rule >> RULE_BITS == 0) ? (uint32_t)rule : 0;
}

uint32_t rules_find(Unwinder *unwinder, uintptr_t ip);

// Each kind of unwind table implements it. Returns whether `ip` is in a module.
bool rules_compile(Unwinder *unwinder, uintptr_t ip, uint32_t *rule);

// Drops the rules of code that has been unloaded.
void rules_forget(uintptr_t start, uintptr_t end);
