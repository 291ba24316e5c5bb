// Subtracts one answer from another. All figures of the difference are in two's complement.
#pragma once

#include "query/merge.h"

// It must not move once it is built.
typedef struct {
    // Has a catalog, sites, cells, a total and sorted rows, and no cell without a change.
    QueryResult result;
    Merge merge; // unused if both answers are of one tape
} Diff;

// A process that only one of two tapes has is new, or gone, and so no mistake in the filter.
void diff_allow_absent_owners(QueryFilter *filter, const TapeCatalog *const catalogs[MERGE_SIDES]);
// Makes a filter select one side: the blocks that are alive at a moment, and `with_ended` those of
// processes that have ended too; or the spans that are over by then. It borrows `moment`.
void diff_choose_moment(QueryFilter *filter, char *moment, bool with_ended);
// Leaves in the cells only the count and the size of their blocks: what became of those later is
// no difference between two moments.
void diff_keep_census(QueryResult *side);

// Both must answer queries with the keys of `query`, and outlive the difference. `names` tell the
// tapes apart in warnings.
void diff_build(Diff *diff, const QueryResult *const sides[MERGE_SIDES],
                const char *const names[MERGE_SIDES], const Query *query);
// Drops the rows whose cells cancel out.
void diff_drop_even_rows(Diff *diff);
void diff_free(Diff *diff);
