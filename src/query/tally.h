// One pass over the events, which sums the selected blocks into cells. A cell holds the blocks that
// no key of the query can tell apart, so memory follows distinct stacks and never events.
#pragma once

#include "query/selection.h"
#include "query/timeline.h"

typedef struct {
    QueryFigures figures;
    uint64_t
        peaks_seen; // how many peaks there had been when QUERY_PEAK was last brought up to date
    uint32_t stack;
    uint32_t thread; // meaningful only if the query groups by thread or process
} TallyCell;

typedef struct {
    ARRAY_OF(TallyCell) cells;
    QueryFigures total;
    Timeline heap;          // of the selected blocks
    uint64_t unknown_frees; // whatever the filter
} Tally;

void tally_run(Tally *tally, Tape *tape, const Query *query, const Selection *selection);
void tally_free(Tally *tally);
