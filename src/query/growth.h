// Finds the stacks whose live bytes keep rising.
//
// Live bytes are sampled 16 times from 20% to 90% of the window, which leaves out start-up and
// clean-up. A series grows if the lowest levels of its four quarters rise, clear of its own noise
// and without levelling off. Stacks that rise too seldom to tell are judged together, by their
// site.
#pragma once

#include "query/cells.h"
#include "query/moment.h"
#include "query/sites.h"

enum {
    GROWTH_QUARTERS = 4,
    GROWTH_SAMPLES = 16
};

typedef struct {
    uint64_t lowest[GROWTH_QUARTERS], highest[GROWTH_QUARTERS];
    uint64_t level; // of a site, while a sample is taken
    uint64_t previous, midway;
    uint32_t site; // the series of a cell's site, plus 1
    uint8_t taken; // the samples since then were zero
    bool fell;
} GrowthSeries;

typedef struct {
    const TapeCatalog *catalog;
    const Sites *sites;
    uint64_t next_time; // of the next sample; TAPE_NEVER if there is none
    uint64_t interval, times[GROWTH_SAMPLES];
    size_t taken;
    ARRAY_OF(GrowthSeries) series;
    ARRAY_OF(uint32_t) by_cell; // its series plus 1, or 0
    Map by_site;
} Growth;

// The part of the window to judge growth in: that in which the processes of the selected `threads`
// run, or of all if that is NULL. A wrapper that outlives the real program would hide its growth.
Window growth_span(const TapeCatalog *catalog, Window window, const bool *threads);

// Without `wanted`, or in a window of less than 50 ms, it takes no samples.
void growth_init(Growth *growth, const TapeCatalog *catalog, const Sites *sites,
                 const Window *window, bool wanted);
// Whether a sample falls in the chunk, and taking it after the chunk would be too late.
bool growth_needs_events(const Growth *growth, const TapeOutline *outline);
// Takes the samples that are due by `time`. With `late`, they are of that very time.
void growth_sample(Growth *growth, const CellIndex *cells, uint64_t time, bool late);
// Sets QUERY_GROWTH in the cells, and frees `growth`.
void growth_finish(Growth *growth, TallyCells *cells);
