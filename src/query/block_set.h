// A set of blocks. A bit per block, kept only in the runs of blocks of which some are in the set
// and some are not: at worst 130 MB for a billion.
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    BLOCK_SET_PAGE = 1 << 15
};

typedef struct {
    uint64_t *bits; // NULL if all its blocks are in the set, or none
    uint32_t count;
} BlockSetPage;

// Zero is an empty set.
typedef ARRAY_OF(BlockSetPage) BlockSet;

void block_set_toggle_slowly(BlockSet *set, uint64_t block);
void block_set_free(BlockSet *set);

static ALWAYS_INLINE bool block_set_has(const BlockSet *set, uint64_t block) {
    if (block / BLOCK_SET_PAGE >= set->count)
        return false;
    const BlockSetPage *page = &set->items[block / BLOCK_SET_PAGE];
    if (!page->bits)
        return page->count != 0;
    return page->bits[block % BLOCK_SET_PAGE / 64] >> (block % 64) & 1;
}

// Adds the block, or removes it, if `toggle` is set. It takes no branch on that.
static ALWAYS_INLINE void block_set_toggle(BlockSet *set, uint64_t block, bool toggle) {
    BlockSetPage *page =
        block / BLOCK_SET_PAGE < set->count ? &set->items[block / BLOCK_SET_PAGE] : NULL;
    if (UNLIKELY(!page || !page->bits || page->count == BLOCK_SET_PAGE - 1)) {
        if (toggle)
            block_set_toggle_slowly(set, block);
        return;
    }
    uint64_t *word = &page->bits[block % BLOCK_SET_PAGE / 64];
    page->count += toggle * (1 - 2 * (uint32_t)(*word >> (block % 64) & 1));
    *word ^= (uint64_t)toggle << (block % 64);
}
