// One pass over a tape, which sums the selected blocks into cells.
//
// A block is counted at its allocation as if it never ended, and moved to its true cell at its end.
// So the pass keeps no table of blocks, and a chunk's totals can stand in for its events wherever
// all of a cell's blocks are treated alike (see plan.h).
#pragma once

#include "query/cells.h"
#include "query/selection.h"
#include "query/sites.h"
#include "query/timeline.h"

typedef struct {
    TallyCells cells; // none is empty
    QueryFigures total;
    Window window;
    TapePosition peak;      // just after the event that made it
    Timeline heap;          // of the selected blocks, in the window
    uint64_t unknown_frees; // in the window, whatever the filter
} Tally;

void tally_run(Tally *tally, Tape *tape, const Query *query, Selection *selection,
               const Sites *sites, const Progress *progress);
// Works out `total` again, after a change to the cells.
void tally_sum(Tally *tally);
void tally_free(Tally *tally);
