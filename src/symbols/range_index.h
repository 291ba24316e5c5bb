// Finds which of many address ranges hold an address. Ranges may overlap. Zero is an empty index.
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t low, high; // `high` is the first address outside
    uint64_t reach;     // the greatest `high` of this range and all before it
    uint64_t value;
} Range;

typedef struct {
    ARRAY_OF(Range) ranges;
    bool sorted;
} RangeIndex;

// Ignores an empty range.
void range_index_add(RangeIndex *index, uint64_t low, uint64_t high, uint64_t value);

// Of the ranges that hold `address`, returns the one that starts last and, of those, was added
// first; or NULL. The first search after an addition sorts the index.
const Range *range_index_find(RangeIndex *index, uint64_t address);

// The same among all that start at or before `address`, wherever they end.
const Range *range_index_last_up_to(RangeIndex *index, uint64_t address);

// The next range that starts where `found` does and also holds `address`, or NULL.
const Range *range_index_next(const RangeIndex *index, const Range *found, uint64_t address);

void range_index_free(RangeIndex *index);
