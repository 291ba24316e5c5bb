// Answers a question about a tape. Nothing here prints.
//
//     chunks ──► selection ──► tally (cells) ──► grouping (rows)
//     catalog ──► sites ─────────────────────────────┘
#pragma once

#include "query/grouping.h"
#include "query/tables.h"

typedef struct {
    const TapeCatalog *catalog; // the tape's, which must stay open
    TapeTable table;
    Selection selection; // refers to the query, which must stay as it is while this is used
    Tally tally;
    Sites sites;
    Grouping grouping; // sorted as the query asks
    Timeline resident; // in the window, whatever the filter
} QueryResult;

// Selects the query's table on the tape. Fails if that was not recorded.
bool query_select_table(Tape *tape, const Query *query, Error *error);

// Leaves nothing to free on failure. Damage to the tape is no failure: it shows in the catalog's
// warnings afterwards. A question that this tape cannot answer is one.
bool query_run(Tape *tape, const Query *query, QueryResult *result, Error *error);
void query_result_free(QueryResult *result);

// The mean bytes between samples, if the figures are estimates; otherwise 0.
static inline uint64_t query_sample_interval(const QueryResult *result) {
    return result->table == TAPE_HEAP ? result->catalog->settings.sample_interval : 0;
}

// As tape_catalog_next_warning, for the result's table.
static inline const TapeWarning *query_next_warning(const QueryResult *result, size_t *index) {
    return tape_catalog_next_warning(result->catalog, result->table, index);
}

// Takes the leaks that match out of the columns of leaks, and returns the figures of those columns
// that it took. Unlike the filter, it leaves the blocks in every other column.
QueryFigures query_forgive_leaks(QueryResult *result, const Query *query,
                                 const Suppressions *suppressions);

// Fails, and says that the tape cannot tell `what`, if it lacks any of these TAPE_LACKS bits.
bool query_require(const TapeCatalog *catalog, uint32_t needs, const char *what, Error *error);

// Fails, and says why, for a column that stays zero because this tape or query cannot tell.
bool query_require_column(const TapeCatalog *catalog, const Query *query, QueryColumn column,
                          Error *error);

// Gives the system's id of the process or thread at `index`. False for any other key, and where
// the tape lacks it.
bool query_owner_id(const TapeCatalog *catalog, QueryKey key, uint32_t index, uint64_t *id);

// Returns a new array that says, by module, whether the answer suffers from its lack of symbols:
// a site in it has no name, or its file could not be read and it is on some stack.
bool *query_modules_lacking_symbols(const QueryResult *result);

// Takes the blocks that were allocated before the window out of the column `count`, and of no
// other.
void query_count_only_new_blocks(QueryResult *result, const Query *query);
