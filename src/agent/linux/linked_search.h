// Finds the entry points of the allocators that are linked into the executable.
#pragma once

#include "agent/linux/entry_points.h"

#include <link.h>

enum {
    LINKED_MOST_ENTRIES = 240
};

enum {
    LINKED_JEMALLOC = 1,
    LINKED_TCMALLOC = 2,
    LINKED_MIMALLOC = 4
};

typedef struct {
    const EntryPoint *entry;
    CodeRange code;
    bool is_new; // under any of its names
} LinkedEntry;

typedef struct {
    unsigned allocators; // if there is none, the entries are those of Rust's global allocator
    bool is_stripped, exports_malloc;
    uintptr_t visit_blocks, rust_allocate;
    size_t count;
    LinkedEntry entries[LINKED_MOST_ENTRIES]; // each function once
} LinkedSearch;

// `search` must be zero. It also tells mapping_owners.h where those allocators get their memory.
void linked_search(const struct dl_phdr_info *program, LinkedSearch *search);
