// Decides how much of each chunk a tally must decode. For a question without filters that is the
// events of a few chunks, whatever the length of the tape: those at the window's edges and the
// peak.
#pragma once

#include "query/cells.h"
#include "query/growth.h"
#include "query/selection.h"

typedef struct {
    const Selection *selection;
    const Growth *growth;
    bool needs_blocks; // a cell of the tape may hold blocks that the query treats differently
    bool by_type, by_lifetime;
    uint64_t timeline_step;
    const TapeOutline *first; // the chunk that the window starts inside, or NULL
    const TapeOutline *peak;  // the highest of those wholly in the window, or NULL
} Plan;

void plan_init(Plan *plan, const Tape *tape, const Query *query, const Selection *selection,
               const Growth *growth);
TapeDetail plan_detail(const Plan *plan, const TapeOutline *outline);
