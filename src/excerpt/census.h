// A copy of some blocks, packed into about 11 bytes each.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t address, size, time;
    uint64_t note; // whatever the owner needs; 0 takes no room
    uint32_t stack, thread;
} CensusBlock;

// Zero is empty.
typedef struct {
    struct CensusPage *first, *last;
    uint64_t count;
    size_t memory;
    CensusBlock previous;
} Census;

typedef void CensusVisitor(void *context, const CensusBlock *block);

void census_add(Census *census, const CensusBlock *block);
// The same as a CensusVisitor.
void census_take(void *census, const CensusBlock *block);
// Leaves it empty.
void census_free(Census *census);

void census_visit(const Census *census, CensusVisitor *visit, void *context);
// Visits the oldest first, and those of one time by address. It needs next to no further memory,
// and leaves the census empty.
void census_drain_in_order(Census *census, CensusVisitor *visit, void *context);
