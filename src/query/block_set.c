#include "query/block_set.h"

#include <string.h>

void block_set_toggle_slowly(BlockSet *set, uint64_t block) {
    while (set->count <= block / BLOCK_SET_PAGE)
        ARRAY_PUSH(*set, (BlockSetPage){0});
    BlockSetPage *page = &set->items[block / BLOCK_SET_PAGE];
    if (!page->bits)
        page->bits = memset(memory_resize(NULL, BLOCK_SET_PAGE / 8, 1), page->count ? 0xff : 0,
                            BLOCK_SET_PAGE / 8);
    page->count += block_set_has(set, block) ? UINT32_MAX : 1;
    page->bits[block % BLOCK_SET_PAGE / 64] ^= UINT64_C(1) << (block % 64);
    if (page->count == BLOCK_SET_PAGE) {
        free(page->bits);
        page->bits = NULL;
    }
}

void block_set_free(BlockSet *set) {
    for (size_t index = 0; index < set->count; index++)
        free(set->items[index].bits);
    free(set->items);
    *set = (BlockSet){0};
}
