#include "record/stacks.h"

#include "os/os.h"

#include <string.h>

enum {
    FIRST_BITS = 12,
    MOST_BITS = 18,
    BITS_PER_STEP = 2,
    ENTRIES_PER_NODE = 8,
    TAG_SHIFT = 48,
    TAGS = 1 << (64 - TAG_SHIFT)
};

static size_t cache_size(const Stacks *stacks) {
    return sizeof *stacks->cache << stacks->cache_bits;
}

static void allocate_cache(Stacks *stacks, unsigned bits) {
    stacks->cache_bits = bits;
    stacks->cache = os_table_allocate(cache_size(stacks));
    if (!stacks->cache)
        memory_exhausted();
}

void stacks_init(Stacks *stacks) {
    ARRAY_PUSH(stacks->nodes, (TapeStack){0});
    allocate_cache(stacks, FIRST_BITS);
    stacks->last_view = TAGS;
}

void stacks_free(Stacks *stacks) {
    free(stacks->nodes.items);
    map_free(&stacks->children);
    os_table_free(stacks->cache, cache_size(stacks));
}

void stacks_forget_all(Stacks *stacks) {
    memset(stacks->cache, 0, cache_size(stacks));
}

static void renew(Stacks *stacks, StackView *view) {
    view->view = ++stacks->last_view;
    view->tag = view->view << TAG_SHIFT;
    if (view->tag == 0)
        stacks_forget_all(stacks);
}

uint32_t stacks_find(Stacks *stacks, const StackView *view, uint32_t parent, uint64_t address) {
    uint32_t frame = modules_frame(stacks->modules, &view->space, view->generated, address);
    return frame == MODULES_HIDDEN_FRAME ? parent : stacks_child(stacks, parent, frame);
}

uint32_t stacks_child(Stacks *stacks, uint32_t parent, uint32_t frame) {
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

static ALWAYS_INLINE uint32_t next_hash(uint32_t hash, uint64_t address) {
    return (hash << 7 | hash >> 25) + (uint32_t)address;
}

static ALWAYS_INLINE size_t place_of(uint32_t hash, uint64_t tag, size_t mask) {
    return (hash ^ tag) * 0x9e3779b97f4a7c15U >> (64 - MOST_BITS) & mask;
}

// The cache is emptied when the tags run out, and older views must then take new ones.
static bool has_old_tag(const Stacks *stacks, const StackView *view) {
    return (view->view ^ stacks->last_view) >= TAGS;
}

static NEVER_INLINE uint32_t extend_slowly(Stacks *stacks, StackView *view, StackStep *step,
                                           const uint64_t *next, const uint64_t *end) {
    if (has_old_tag(stacks, view))
        renew(stacks, view);
    if (stacks->cache_bits < MOST_BITS &&
        stacks->nodes.count * ENTRIES_PER_NODE >> stacks->cache_bits) {
        os_table_free(stacks->cache, cache_size(stacks));
        allocate_cache(stacks, stacks->cache_bits + BITS_PER_STEP);
    }
    for (; next < end; next++, step++) {
        uint64_t address = *next, tagged = address ^ view->tag;
        uint32_t hash = next_hash(step->hash, address);
        StackCacheEntry *entry =
            &stacks->cache[place_of(hash, view->tag, ((size_t)1 << stacks->cache_bits) - 1)];
        if (entry->address != tagged || entry->parent != step->stack)
            *entry = (StackCacheEntry){tagged, step->stack,
                                       stacks_find(stacks, view, step->stack, address)};
        step[1] = (StackStep){entry->stack, hash};
    }
    return step->stack;
}

// Its loop calls nothing, and so keeps all in registers.
uint32_t stacks_extend(Stacks *stacks, StackView *view, StackStep *step, const uint64_t *addresses,
                       size_t count) {
    const uint64_t *next = addresses, *end = addresses + count;
    if (UNLIKELY(has_old_tag(stacks, view)))
        return extend_slowly(stacks, view, step, next, end);
    const StackCacheEntry *cache = stacks->cache;
    uint64_t tag = view->tag;
    size_t mask = ((size_t)1 << stacks->cache_bits) - 1;
    uint32_t stack = step->stack, hash = step->hash;
    for (; next < end; next++) {
        uint64_t address = *next;
        hash = next_hash(hash, address);
        const StackCacheEntry *entry = &cache[place_of(hash, tag, mask)];
        if (UNLIKELY(entry->address != (address ^ tag) || entry->parent != stack))
            return extend_slowly(stacks, view, step, next, end);
        stack = entry->stack;
        (++step)->stack = stack;
        step->hash = hash;
    }
    return stack;
}
