// Joins the stacks and threads of two tapes in one catalog, so that their figures can be compared.
//
// A call is identified by its callers and its function, whether inlined or not and whatever its
// line or module. One without a name is identified by its module and offset. A process is
// identified by its name, and a thread by that and its own. Where the tapes differ in the rest, the
// newer one counts.
#pragma once

#include "query/query.h"

enum {
    MERGE_NEW,
    MERGE_OLD,
    MERGE_SIDES
};

typedef struct {
    TapeCatalog catalog; // has no warnings; a call has a line only if it has just one
    Sites sites;
    // By a side's own index: the merged one. Only the stacks of its cells are there.
    uint32_t *stacks[MERGE_SIDES], *threads[MERGE_SIDES];
} Merge;

// The merged catalog refers to the texts of both tapes, which must stay open.
void merge_build(Merge *merge, const QueryResult *const sides[MERGE_SIDES]);
void merge_free(Merge *merge);
