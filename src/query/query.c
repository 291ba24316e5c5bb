#include "query/query.h"

bool query_run(Tape *tape, const Query *query, QueryResult *result, Error *error) {
    Selection selection;
    if (!selection_prepare(&selection, tape, query, error))
        return false;
    const TapeCatalog *catalog = result->catalog = tape_catalog(tape);
    tally_run(&result->tally, tape, query, &selection);
    selection_free(&selection);
    sites_find(&result->sites, catalog);
    grouping_build(&result->grouping, &result->tally, query, catalog, &result->sites);
    grouping_sort(&result->grouping, query->sort);
    timeline_of_resident(&result->resident, catalog, query->timeline_steps);
    return true;
}

void query_result_free(QueryResult *result) {
    tally_free(&result->tally);
    sites_free(&result->sites);
    grouping_free(&result->grouping);
    timeline_free(&result->resident);
}

bool *query_modules_lacking_symbols(const QueryResult *result) {
    const TapeCatalog *catalog = result->catalog;
    bool *lacking = memory_zeroed(catalog->modules.count, sizeof *lacking);
    for (size_t index = TAPE_FIRST_FRAME; index < catalog->frames.count; index++) {
        const TapeFrame *frame = &catalog->frames.items[index];
        if (frame->module != TAPE_NONE && frame->symbol_count == 0 &&
            catalog->modules.items[frame->module].no_symbols)
            lacking[frame->module] = true;
    }
    for (size_t index = 0; index < result->tally.cells.count; index++) {
        uint32_t stack = result->tally.cells.items[index].stack;
        if (!sites_has_own(&result->sites, stack))
            continue;
        const TapeFrame *frame = stack_frame(catalog, sites_of(&result->sites, stack).stack);
        if (frame->module != TAPE_NONE && frame->symbol_count == 0)
            lacking[frame->module] = true;
    }
    return lacking;
}
