// Sums a tally's cells into one row for each combination of keys, and sorts the rows.
#pragma once

#include "query/sites.h"
#include "query/tally.h"

typedef struct {
    QueryFigures figures;
    // By QueryKey, for the query's keys: an index in the catalog for a process, thread or stack,
    // a QueryType, the class of a size or lifetime, and otherwise the number of a label.
    uint32_t keys[QUERY_KEY_COUNT];
    uint32_t first_cell; // see Grouping.next_cell
} QueryRow;

typedef struct {
    ARRAY_OF(QueryRow) rows;
    StringPool labels;
    uint32_t *next_cell; // by cell: the next of the same row, or TAPE_NONE
} Grouping;

// A site's module is a base name, its function the full or short name, and its line `path:line`.
// Without a line the function stands in, and without a function `module+0xoffset`.
void grouping_build(Grouping *grouping, const Tally *tally, const Query *query,
                    const TapeCatalog *catalog, const Sites *sites);
void grouping_free(Grouping *grouping);

// The label of a call, or of a site that may have none, as a new string.
char *grouping_site_label(const TapeCatalog *catalog, StackPosition site, QueryKey key,
                          bool short_names);
char *grouping_call_label(const StackCall *call, QueryKey key, bool short_names);

// The same for a label of a lane. A waker has its id after its name.
char *grouping_lane_label(const TapeCatalog *catalog, uint32_t lane, QueryKey key);

// Largest first, as signed numbers; ties go by size, then count, then first appearance on the tape.
void grouping_sort(Grouping *grouping, QueryColumn column);

// Returns a row's key, other than a stack, as a new string. A process or thread gives its name,
// and a size or lifetime the start of its class, in bytes or microseconds.
char *grouping_key_text(const Grouping *grouping, const TapeCatalog *catalog, const QueryRow *row,
                        QueryKey key);

// For a label of a lane, or a module, function or line.
static inline const char *grouping_label(const Grouping *grouping, const QueryRow *row,
                                         QueryKey key) {
    return string_pool_text(&grouping->labels, row->keys[key]);
}

// For a process or thread.
static inline const char *grouping_owner_name(const TapeCatalog *catalog, QueryKey key,
                                              uint32_t index) {
    return key == QUERY_KEY_PROCESS ? catalog->processes.items[index].name
                                    : catalog->threads.items[index].name;
}
