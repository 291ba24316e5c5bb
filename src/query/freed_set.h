// The blocks that the program freed. A bit per block, kept only in the runs of blocks of which some
// were freed and some were not: at worst 130 MB for a billion, and next to nothing as a rule.
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    FREED_PAGE_BLOCKS = 4096
};

typedef struct {
    uint64_t *bits; // NULL while none is freed, and again once all are
    uint32_t count;
} FreedPage;

// Zero is an empty set.
typedef ARRAY_OF(FreedPage) FreedSet;

void freed_set_add(FreedSet *set, uint64_t block);
void freed_set_free(FreedSet *set);

static inline bool freed_set_has(const FreedSet *set, uint64_t block) {
    if (block / FREED_PAGE_BLOCKS >= set->count)
        return false;
    const FreedPage *page = &set->items[block / FREED_PAGE_BLOCKS];
    if (!page->bits)
        return page->count != 0;
    return page->bits[block % FREED_PAGE_BLOCKS / 64] >> (block % 64) & 1;
}
