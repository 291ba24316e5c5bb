// Numbers the stacks of all processes, as a tree in which each node adds one frame.
//
// A cache in front of the tree is indexed by a hash of all the addresses from the outermost frame
// in. The place for each frame is thus known without the result for the one before, so the loads
// overlap. Each entry is still checked against its parent and address: a hit is exact.
#pragma once

#include "record/modules.h"

enum {
    STACKS_CACHE_BITS = 16
};

typedef struct {
    uint64_t address;
    uint32_t parent, stack;
} StackCacheEntry;

// Set the first two members, then call stacks_init.
typedef struct {
    TapeWriter *writer;
    Modules *modules;
    ARRAY_OF(TapeStack) nodes;
    Map children; // by parent and frame; leaves out each node that directly follows its parent
    StackCacheEntry *cache;
    uint64_t last_view;
} Stacks;

// A stack's outermost frames, up to some depth.
typedef struct {
    uint32_t stack, hash;
} StackStep;

// What addresses mean in one process. Zero is ready for use.
typedef struct {
    AddressSpace space;
    uint64_t tag;  // in the high bits of its cached addresses
    uint64_t view; // the number that the tag was made from; 0 if it needs a new one
} StackView;

void stacks_init(Stacks *stacks);
void stacks_free(Stacks *stacks);

// Call it when addresses of the view have changed their meaning.
static inline void stacks_forget(StackView *view) {
    view->view = 0;
}

void stacks_renew(Stacks *stacks, StackView *view);
uint32_t stacks_find(Stacks *stacks, const StackView *view, uint32_t parent, uint64_t address);

enum {
    STACKS_TAG_SHIFT = 48,
    STACKS_TAGS = 1 << (64 - STACKS_TAG_SHIFT)
};

// Adds `count` frames inwards from `*step`, fills in the steps after it, and returns the stack.
static ALWAYS_INLINE uint32_t stacks_extend(Stacks *stacks, StackView *view, StackStep *step,
                                            const uint64_t *addresses, size_t count) {
    // The cache is emptied when the tags run out, and older views must then take new ones.
    if (UNLIKELY((view->view ^ stacks->last_view) >= STACKS_TAGS))
        stacks_renew(stacks, view);
    uint32_t stack = step->stack, hash = step->hash;
    for (size_t index = 0; index < count; index++) {
        uint64_t address = addresses[index], tagged = address ^ view->tag;
        hash = (uint32_t)((tagged + hash) * 0x9e3779b97f4a7c15U >> 32);
        StackCacheEntry *entry = &stacks->cache[hash >> (32 - STACKS_CACHE_BITS)];
        if (UNLIKELY(entry->address != tagged || entry->parent != stack))
            *entry = (StackCacheEntry){tagged, stack, stacks_find(stacks, view, stack, address)};
        stack = entry->stack;
        *++step = (StackStep){stack, hash};
    }
    return stack;
}
