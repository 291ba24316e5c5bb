// Finds the key of what a descriptor leads to.
//
// A descriptor can be closed and used again by ways that no hook sees, and a vfork child has other
// descriptors than the parent whose memory it shares. So each use is checked with one statx.
//
// Under a seccomp filter that call might be fatal. There the agent relies on its hooks, and has the
// collector describe new descriptors.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t key; // 0 if the descriptor is not open
    bool may_change;
} Described;

// A path as the program gave it, which may not even be readable.
typedef struct {
    int folder;
    const char *path;
} GivenPath;

// `opened` is what the descriptor has just been opened by, or NULL.
Described descriptors_find(int descriptor, const GivenPath *opened);
// The same for one that is about to be closed, which is not worth a wait for the collector.
uint64_t descriptors_find_cheaply(int descriptor);
// For a file that could not be opened.
uint64_t descriptors_name_path(const GivenPath *given);
// Returns false if that is not known.
bool descriptors_is_read_only(int descriptor);

// Call it before a filter is installed.
void descriptors_expect_filter(bool for_all_threads);
