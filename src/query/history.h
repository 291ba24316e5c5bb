// What a tape can tell when it lacks a part of its history: see TapeExtent.
#pragma once

#include "query/selection.h"
#include "query/timeline.h"

// Of the whole recording, freed blocks included.
typedef struct {
    uint64_t allocations, bytes;
    uint64_t peak, peak_time;
    bool is_known; // not if the tape ends before them
    bool has_peak;
} HistoryTotals;

// For a tape without history.
HistoryTotals history_totals(const TapeCatalog *catalog, TapeTable table);
// Fills a new timeline with the table's levels, and finishes it.
void history_draw_levels(Timeline *timeline, const TapeCatalog *catalog, TapeTable table);

// Whether the tape is cut or damaged before the first block of the selected table. Only a whole
// history is written as it happens, so on any other tape that does not mean that there was none.
bool history_has_lost_blocks(const Tape *tape);

// Fails, and says that the tape cannot tell `what`, if it has no history.
bool history_require(const TapeCatalog *catalog, const char *what, Error *error);
// Fails if the answer would depend on blocks that the tape has left out.
bool history_suffices(const Tape *tape, const Query *query, const Selection *selection,
                      Error *error);
