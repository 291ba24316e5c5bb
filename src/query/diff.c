#include "query/diff.h"

#include "query/owners.h"

#include <string.h>

void diff_allow_absent_owners(QueryFilter *filter, const TapeCatalog *const catalogs[MERGE_SIDES]) {
    for (int side = 0; side < MERGE_SIDES; side++) {
        bool *threads;
        Error ignored;
        filter->owners_may_be_absent |= owners_select(catalogs[side], filter, &threads, &ignored);
        free(threads);
    }
}

void diff_choose_moment(QueryFilter *filter, char *moment, bool with_ended) {
    filter->to = moment;
    filter->at = NULL;
    // The empty window at a moment selects the blocks that are alive then, and is quick to answer.
    filter->from = with_ended || tape_table_has_spans(filter->table) ? NULL : moment;
    if (tape_table_has_spans(filter->table))
        filter->types = 1U << QUERY_AIFI | 1U << QUERY_AOFI;
}

void diff_keep_census(QueryResult *side) {
    TallyCells *cells = &side->tally.cells;
    for (size_t index = 0; index < cells->count; index++) {
        QueryFigures *figures = &cells->items[index].figures;
        uint64_t size = figures->of[QUERY_SIZE];
        if (!tape_table_has_spans(side->table))
            *figures = (QueryFigures){{[QUERY_COUNT] = figures->of[QUERY_COUNT],
                                       [QUERY_SIZE] = size,
                                       [QUERY_IMPACT] = size,
                                       [QUERY_PEAK] = size}};
    }
}

static bool is_unchanged(const QueryFigures *figures) {
    return memcmp(figures, &(QueryFigures){{0}}, sizeof *figures) == 0;
}

static void add_side(const Merge *merge, CellIndex *index, const TallyCells *cells, int side) {
    for (size_t number = 0; number < cells->count; number++) {
        const TallyCell *from = &cells->items[number];
        CellKey key = cell_key_of(from);
        if (merge->stacks[side]) {
            key.stack = merge->stacks[side][key.stack];
            key.thread = merge->threads[side][key.thread];
        }
        uint64_t *of = cell_index_find(index, key)->figures.of;
        for (size_t column = 0; column < QUERY_COLUMN_COUNT; column++)
            of[column] +=
                side == MERGE_NEW ? from->figures.of[column] : 0 - from->figures.of[column];
    }
}

static void subtract_cells(Diff *diff, const QueryResult *const sides[MERGE_SIDES],
                           const Query *query) {
    TallyCells *cells = &diff->result.tally.cells;
    CellIndex index;
    cell_index_init(&index, cells, &query->keys, diff->result.catalog->stacks.count);
    for (int side = 0; side < MERGE_SIDES; side++)
        add_side(&diff->merge, &index, &sides[side]->tally.cells, side);
    cell_index_free(&index);
    size_t kept = 0;
    for (size_t number = 0; number < cells->count; number++)
        if (!is_unchanged(&cells->items[number].figures))
            cells->items[kept++] = cells->items[number];
    cells->count = kept;
    tally_sum(&diff->result.tally);
}

static void copy_warnings(TapeCatalog *to, const TapeCatalog *from, const char *name) {
    for (size_t index = 0; index < from->warnings.count; index++) {
        char *text = memory_format("%s: %s", name, from->warnings.items[index].text);
        TapeWarning warning = from->warnings.items[index];
        warning.text = text;
        tape_catalog_warn(to, warning);
        free(text);
    }
}

void diff_build(Diff *diff, const QueryResult *const sides[MERGE_SIDES],
                const char *const names[MERGE_SIDES], const Query *query) {
    const QueryResult *newer = sides[MERGE_NEW];
    *diff =
        (Diff){.result = {.catalog = newer->catalog, .table = newer->table, .sites = newer->sites}};
    QueryResult *result = &diff->result;
    if (newer->catalog != sides[MERGE_OLD]->catalog) {
        merge_build(&diff->merge, sides);
        result->catalog = &diff->merge.catalog;
        result->sites = diff->merge.sites;
        for (int side = MERGE_SIDES; side-- > 0;)
            copy_warnings(&diff->merge.catalog, sides[side]->catalog, names[side]);
    }
    subtract_cells(diff, sides, query);
    grouping_build(&result->grouping, &result->tally, query, result->catalog, &result->sites);
    grouping_sort(&result->grouping, query->sort);
}

void diff_drop_even_rows(Diff *diff) {
    Grouping *grouping = &diff->result.grouping;
    size_t kept = 0;
    for (size_t index = 0; index < grouping->rows.count; index++)
        if (!is_unchanged(&grouping->rows.items[index].figures))
            grouping->rows.items[kept++] = grouping->rows.items[index];
    grouping->rows.count = kept;
}

void diff_free(Diff *diff) {
    grouping_free(&diff->result.grouping);
    tally_free(&diff->result.tally);
    merge_free(&diff->merge);
}
