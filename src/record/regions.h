// The mappings of one process that are on the tape. They never overlap.
#pragma once

#include "excerpt/census.h"

#include <stdbool.h>

typedef struct Region {
    CensusBlock block;
    uint64_t stamp; // of the call that made it
    uint32_t kind;  // a WireMappedKind
    struct Region *older, *newer;
    struct Region *lower, *higher; // by address, in the tree
} Region;

// Zero is empty.
typedef struct {
    Region *tree;
    Region *oldest, *newest;
} Regions;

// Copies the region, which must overlap none.
void regions_add(Regions *regions, const Region *region);
void regions_remove(Regions *regions, Region *region);
// Returns any that overlaps the range, or NULL.
Region *regions_find(const Regions *regions, uint64_t address, uint64_t size);

// Both go from the oldest on. The second leaves none.
void regions_visit(const Regions *regions, CensusVisitor *visit, void *context);
void regions_drain(Regions *regions, CensusVisitor *visit, void *context);
