// Sets each of the system's heaps, as Windows has them, against the memory that it has committed.
#pragma once

#include "query/query.h"

typedef struct {
    const char *name; // the catalog's
    uint64_t live, committed;
} HeapCommit;

typedef ARRAY_OF(HeapCommit) HeapCommits;

// Returns the heaps at the query's `at` or `to`, largest first, for the caller to free; none if the
// tape does not tell. Of the filter only the processes count: a commit has no single block.
HeapCommits commits_find(Tape *tape, const QueryResult *result);

static inline uint64_t commits_time(const QueryResult *result) {
    return result->selection.filter->at ? result->selection.at.time : result->tally.window.to.time;
}
