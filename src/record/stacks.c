#include "record/stacks.h"

#include <string.h>

void stacks_init(Stacks *stacks) {
    ARRAY_PUSH(stacks->nodes, (TapeStack){0});
    stacks->cache = memory_zeroed(1 << STACKS_CACHE_BITS, sizeof *stacks->cache);
    stacks->last_view = STACKS_TAGS;
}

void stacks_free(Stacks *stacks) {
    free(stacks->nodes.items);
    map_free(&stacks->children);
    free(stacks->cache);
}

void stacks_renew(Stacks *stacks, StackView *view) {
    view->view = ++stacks->last_view;
    view->tag = view->view << STACKS_TAG_SHIFT;
    if (view->tag == 0)
        memset(stacks->cache, 0, sizeof *stacks->cache << STACKS_CACHE_BITS);
}

uint32_t stacks_find(Stacks *stacks, const StackView *view, uint32_t parent, uint64_t address) {
    uint32_t frame = modules_frame(stacks->modules, &view->space, address);
    if (frame == MODULES_HIDDEN_FRAME)
        return parent;
    // A new stack mostly ends in a run of new nodes, and those need no search and no entry.
    bool newest = parent + 1 == stacks->nodes.count;
    uint64_t key = (uint64_t)parent << 32 | frame;
    if (!newest) {
        const TapeStack *next = &stacks->nodes.items[parent + 1];
        if (next->parent == parent && next->frame == frame)
            return parent + 1;
        uint32_t known = map_get(&stacks->children, key);
        if (known != 0)
            return known;
    }
    uint32_t stack = tape_writer_add_stack(stacks->writer, parent, frame);
    ARRAY_PUSH(stacks->nodes, (TapeStack){parent, frame});
    if (!newest)
        map_set(&stacks->children, key, stack);
    return stack;
}
