#include "query/freed_set.h"

void freed_set_add(FreedSet *set, uint64_t block) {
    if (freed_set_has(set, block))
        return;
    while (set->count <= block / FREED_PAGE_BLOCKS)
        ARRAY_PUSH(*set, (FreedPage){0});
    FreedPage *page = &set->items[block / FREED_PAGE_BLOCKS];
    if (!page->bits)
        page->bits = memory_zeroed(FREED_PAGE_BLOCKS / 64, sizeof *page->bits);
    page->bits[block % FREED_PAGE_BLOCKS / 64] |= UINT64_C(1) << (block % 64);
    if (++page->count == FREED_PAGE_BLOCKS) {
        free(page->bits);
        page->bits = NULL;
    }
}

void freed_set_free(FreedSet *set) {
    for (size_t index = 0; index < set->count; index++)
        free(set->items[index].bits);
    free(set->items);
    *set = (FreedSet){0};
}
