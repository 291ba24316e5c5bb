// The functions of allocators and C++ runtimes that the agent redirects rather than exports.
#pragma once

#include "agent/calls.h"

typedef enum {
    ENTRY_ALLOCATE,
    ENTRY_ALLOCATE_PAGES,   // the size is rounded up to pages
    ENTRY_ALLOCATE_THROUGH, // returns 0 and stores the block through its first argument
    ENTRY_COPY_STRING,      // the size is that of the result
    ENTRY_FREE,
    ENTRY_RESIZE,          // a result of NULL frees the block only for size 0
    ENTRY_RESIZE_OR_FREE,  // frees the block even if it fails
    ENTRY_RESIZE_OR_KEEP,  // never frees the block if it fails
    ENTRY_RESIZE_IN_PLACE, // returns the usable size, which is at least `size` on success
    ENTRY_DESTROY_HEAP     // frees all blocks of a mimalloc heap
} EntryKind;

// Arguments are numbered from 1; 0 means that there is none. The size is `size` times `count`.
typedef struct {
    const char *name;
    uint8_t kind;
    uint8_t size, count, block;
} EntryPoint;

extern const EntryPoint entry_points[];
extern const size_t entry_point_count;
// The first entries are the forms of operator new.
extern const size_t entry_point_new_count;

// One entry point of one module.
typedef struct {
    CallTarget target;
    const EntryPoint *entry;
    uintptr_t visit_blocks; // mi_heap_visit_blocks of the same module, or 0
    uintptr_t original;     // what the thunk calls: at first the target's function
} Binding;

// Returns a function that acts as the binding's and records the call, or 0 if there is no room.
// Calls must not overlap.
uintptr_t bindings_add(const Binding *binding);
// The `original` behind what bindings_add gave.
uintptr_t *bindings_original(uintptr_t thunk);
// Returns what bindings_add gave for this function under this name, or 0.
uintptr_t bindings_find(uintptr_t function, const char *name);
