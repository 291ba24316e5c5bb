// Numbers the stacks of all processes, as a tree in which each node adds one frame.
//
// A cache in front of the tree is indexed by a hash of all the addresses from the outermost frame
// in. The place for each frame is thus known without the result for the one before, so the loads
// overlap. Each entry is still checked against its parent and address: a hit is exact.
#pragma once

#include "record/modules.h"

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
    unsigned cache_bits; // it grows with the tree, so that a small one stays on few pages
    uint64_t last_view;
} Stacks;

// A stack's outermost frames, up to some depth.
typedef struct {
    uint32_t stack, hash;
} StackStep;

// What addresses mean in one process. Set `generated`, and leave the rest zero.
typedef struct {
    AddressSpace space;
    Generated *generated;
    uint64_t tag;  // in the high bits of its cached addresses
    uint64_t view; // the number that the tag was made from; 0 if it needs a new one
} StackView;

void stacks_init(Stacks *stacks);
void stacks_free(Stacks *stacks);

// Call it when addresses of the view have changed their meaning.
static inline void stacks_forget(StackView *view) {
    view->view = 0;
}

// The same for all views.
void stacks_forget_all(Stacks *stacks);

uint32_t stacks_child(Stacks *stacks, uint32_t parent, uint32_t frame);
uint32_t stacks_find(Stacks *stacks, const StackView *view, uint32_t parent, uint64_t address);

// Adds `count` frames inwards from `*step`, fills in the steps after it, and returns the stack.
uint32_t stacks_extend(Stacks *stacks, StackView *view, StackStep *step, const uint64_t *addresses,
                       size_t count);
