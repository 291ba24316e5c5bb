// The live bytes of a result over time, split into layers of stacks; and the rate of allocation.
//
// Each step shows the layers as they were at one moment: the highest that the pass has seen in it,
// or else the last before it. On a large tape it sees only the ends of most chunks, and shares out
// their allocations evenly. It always sees the peak.
//
// For spans, a layer is their size in each second, and a span is "allocated" at its end.
#pragma once

#include "query/query.h"

enum {
    STRATA_LAYERS = 64
};

typedef struct {
    uint64_t live[STRATA_LAYERS];
    double allocations;
} StrataStep;

// Returns a new array, with the steps of the result's timeline. `layers` is by stack.
StrataStep *strata_find(Tape *tape, const QueryResult *result, const uint8_t *layers,
                        const Progress *progress);

// Adds allocations that were made between two times of the timeline, both inclusive.
void strata_share_out(StrataStep *steps, const Timeline *line, uint64_t from, uint64_t to,
                      uint64_t count);
