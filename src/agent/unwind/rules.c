#include "agent/unwind/rules.h"

enum {
    PLACES = 1 << RULES_INDEX_BITS,
    WAYS = 8, // one cache line
    PLACES_PER_PAGE = 64
};

_Alignas(4096) _Atomic uint64_t rules_cache[PLACES];

// For addresses that share a place. A small program never touches it.
static _Alignas(4096) _Atomic uint64_t overflow[PLACES][WAYS];
// By page. One that is read before its first write costs two faults.
static _Atomic bool overflow_used[PLACES / PLACES_PER_PAGE];

// Returns the entry of `ip` in the overflow, or else a place for it.
static _Atomic uint64_t *overflow_entry(uintptr_t ip) {
    _Atomic uint64_t *ways = overflow[ip % PLACES], *vacant = NULL;
    for (size_t way = 0; way < WAYS; way++) {
        uint64_t entry = ways[way];
        if (entry >> RULE_BITS == ip >> RULES_INDEX_BITS)
            return &ways[way];
        if (entry == 0 && !vacant)
            vacant = &ways[way];
    }
    return vacant ? vacant : &ways[ip / PLACES % WAYS];
}

uint32_t rules_find(Unwinder *unwinder, uintptr_t ip) {
    if (ip < PLACES)
        return RULE_UNFINISHED;
    _Atomic uint64_t *first = &rules_cache[ip % PLACES];
    _Atomic bool *used = &overflow_used[ip % PLACES / PLACES_PER_PAGE];
    bool is_shared = *first != 0, is_searched = is_shared && *used;
    _Atomic uint64_t *second = is_searched ? overflow_entry(ip) : overflow[ip % PLACES];
    uint64_t entry = is_searched ? *second : 0;
    if (entry >> RULE_BITS == ip >> RULES_INDEX_BITS) {
        // With several threads, two busy addresses would pass the line between cores for ever.
        if (unwinder->promotions++ % 16 == 0)
            atomic_store_explicit(first, entry, memory_order_release);
        return entry & ((1U << RULE_BITS) - 1);
    }
    // Generated code is not cached: a library may be loaded in its place, unannounced.
    uint32_t rule;
    if (!rules_compile(unwinder, ip, &rule))
        return rule;
    entry = ip >> RULES_INDEX_BITS << RULE_BITS | rule;
    if (entry >> RULE_BITS != ip >> RULES_INDEX_BITS)
        return rule;
    if (is_shared) {
        atomic_store_explicit(used, true, memory_order_release);
        atomic_store_explicit(second, entry, memory_order_release);
    }
    atomic_store_explicit(first, entry, memory_order_release);
    return rule;
}

static void forget_entry(_Atomic uint64_t *place, uintptr_t index, uintptr_t start, uintptr_t end) {
    uintptr_t ip = *place >> RULE_BITS << RULES_INDEX_BITS | index;
    if (ip > start && ip <= end)
        *place = 0;
}

void rules_forget(uintptr_t start, uintptr_t end) {
    for (uintptr_t index = 0; index < PLACES; index++) {
        size_t ways = overflow_used[index / PLACES_PER_PAGE] ? WAYS : 0;
        forget_entry(&rules_cache[index], index, start, end);
        for (size_t way = 0; way < ways; way++)
            forget_entry(&overflow[index][way], index, start, end);
    }
}
