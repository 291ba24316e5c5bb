#include "query/query.h"

#include "query/history.h"
#include "query/runtime_kept.h"
#include "query/spans.h"
#include "query/stack_match.h"

bool query_require(const TapeCatalog *catalog, uint32_t needs, const char *what, Error *error) {
    return !(catalog->lacks & needs) ||
           error_set(error,
                     "%s cannot answer questions about %s: it does not hold them. Record "
                     "the program with 'heaptape record' for that.",
                     catalog->origin, what);
}

bool query_require_column(const TapeCatalog *catalog, const Query *query, QueryColumn column,
                          Error *error) {
    TapeTable table = query->filter.table;
    if (!query_table_has_column(table, column))
        return error_set(error, "%ss have no column '%s'. Sort by size or count%s.",
                         query_table_noun(table), query_column_name(column),
                         query_table_has_column(table, QUERY_LATENCY) ? ", or by latency" : "");
    if (column == QUERY_SHORT_LIVED)
        return query_require(catalog, TAPE_LACKS_LIFETIMES, "lifetimes", error) &&
               history_require(catalog, "short-lived blocks", error);
    if (column == QUERY_GROWTH && !history_require(catalog, "growth over time", error))
        return false;
    return column != QUERY_GROWTH ||
           !(query->skip_growth || query_has_key(&query->keys, QUERY_KEY_TYPE) ||
             query_has_key(&query->keys, QUERY_KEY_LIFETIME)) ||
           error_set(error, "growth is not worked out for single blocks, types or lifetimes. Group "
                            "by other keys, or sort by impact.");
}

bool query_owner_id(const TapeCatalog *catalog, QueryKey key, uint32_t index, uint64_t *id) {
    if (key == QUERY_KEY_PROCESS && !(catalog->lacks & TAPE_LACKS_PROCESS_IDS))
        *id = catalog->processes.items[index].pid;
    else if (key == QUERY_KEY_THREAD && !(catalog->lacks & TAPE_LACKS_THREADS))
        *id = catalog->threads.items[index].tid;
    else
        return false;
    return true;
}

bool query_select_table(Tape *tape, const Query *query, Error *error) {
    const TapeCatalog *catalog = tape_catalog(tape);
    TapeTable table = query->filter.table;
    tape_select(tape, table);
    return query_table_require(catalog, table, error) &&
           (!tape_table_has_spans(table) ||
            history_require(catalog, "samples, waits and calls", error));
}

static bool can_answer(const TapeCatalog *catalog, const Query *query, Error *error) {
    const QueryFilter *filter = &query->filter;
    bool threads = filter->thread || query_has_key(&query->keys, QUERY_KEY_THREAD);
    bool lifetimes = filter->lifetime.given || query_has_key(&query->keys, QUERY_KEY_LIFETIME);
    return query_table_accepts(query, error) &&
           (!threads || query_require(catalog, TAPE_LACKS_THREADS, "threads", error)) &&
           (!lifetimes || query_require(catalog, TAPE_LACKS_LIFETIMES, "lifetimes", error)) &&
           query_require_column(catalog, query, query->sort, error);
}

static void find_runtime_kept(Tally *tally, const TapeCatalog *catalog, bool apart) {
    RuntimeKept kept;
    runtime_kept_init(&kept, catalog);
    Map blocks = {0}; // by stack, for those that a runtime may keep
    uint64_t most =
        MIN_OF(RUNTIME_KEPT_MOST_BLOCKS * (uint64_t)catalog->processes.count, UINT32_MAX);
    for (size_t index = 0; index < tally->cells.count; index++) {
        const TallyCell *cell = &tally->cells.items[index];
        uint64_t count = cell->figures.of[QUERY_LEAKED_COUNT];
        if (count > 0 && runtime_kept_has(&kept, cell->stack))
            map_set(&blocks, cell->stack,
                    (uint32_t)MIN_OF(map_get(&blocks, cell->stack) + MIN_OF(count, most + 1),
                                     UINT32_MAX));
    }
    for (size_t index = 0; index < tally->cells.count; index++) {
        TallyCell *cell = &tally->cells.items[index];
        uint64_t *of = cell->figures.of, count = map_get(&blocks, cell->stack);
        if (count == 0 || count > most)
            continue;
        of[QUERY_RUNTIME] = of[QUERY_LEAKED];
        of[QUERY_RUNTIME_COUNT] = of[QUERY_LEAKED_COUNT];
        if (apart)
            of[QUERY_LEAKED] = of[QUERY_LEAKED_COUNT] = 0;
    }
    map_free(&blocks);
    runtime_kept_free(&kept);
    tally_sum(tally);
}

static bool count_blocks(Tape *tape, const Query *query, QueryResult *result, Error *error) {
    for (;;) {
        // A tape that turns out malformed ends earlier, which moves its end and may move its peak.
        size_t batches = tape_batch_count(tape);
        double share;
        if (!selection_prepare(&result->selection, tape, query, &share, error))
            return false;
        Progress progress = progress_part(&query->progress, share, 1);
        bool sound = true;
        if (tape_table_has_spans(result->table))
            sound = spans_tally(&result->tally, tape, query, &result->selection);
        else
            tally_run(&result->tally, tape, query, &result->selection, &result->sites, &progress);
        if (sound && tape_batch_count(tape) == batches)
            return true;
        tally_free(&result->tally);
        selection_free(&result->selection);
    }
}

bool query_run(Tape *tape, const Query *query, QueryResult *result, Error *error) {
    const TapeCatalog *catalog = result->catalog = tape_catalog(tape);
    result->table = query->filter.table;
    if (!query_select_table(tape, query, error) || !can_answer(catalog, query, error))
        return false;
    if (query->known_sites) {
        result->sites = *query->known_sites;
        result->sites.is_borrowed = true;
    } else {
        sites_find(&result->sites, catalog, result->table, &query->wrappers);
    }
    if (!count_blocks(tape, query, result, error)) {
        sites_free(&result->sites);
        return false;
    }
    if (result->table == TAPE_HEAP)
        find_runtime_kept(&result->tally, catalog, query->runtime_apart);
    grouping_build(&result->grouping, &result->tally, query, catalog, &result->sites);
    grouping_sort(&result->grouping, query->sort);
    const Window *window = &result->tally.window;
    timeline_init(&result->resident, window->from.time, window->to.time, query->timeline_steps);
    timeline_draw_resident(&result->resident, catalog);
    return true;
}

static void regroup(QueryResult *result, const Query *query) {
    tally_sum(&result->tally);
    grouping_free(&result->grouping);
    grouping_build(&result->grouping, &result->tally, query, result->catalog, &result->sites);
    grouping_sort(&result->grouping, query->sort);
}

QueryFigures query_forgive_leaks(QueryResult *result, const Query *query,
                                 const Suppressions *suppressions) {
    static const QueryColumn columns[] = {QUERY_LEAKED, QUERY_LEAKED_COUNT, QUERY_RUNTIME,
                                          QUERY_RUNTIME_COUNT};
    QueryFigures forgiven = {{0}};
    bool *matching = stack_match_suppressions(result->catalog, suppressions);
    for (size_t index = 0; index < result->tally.cells.count; index++) {
        TallyCell *cell = &result->tally.cells.items[index];
        for (size_t number = 0; matching[cell->stack] && number < COUNT_OF(columns); number++) {
            forgiven.of[columns[number]] += cell->figures.of[columns[number]];
            cell->figures.of[columns[number]] = 0;
        }
    }
    free(matching);
    regroup(result, query);
    return forgiven;
}

void query_count_only_new_blocks(QueryResult *result, const Query *query) {
    for (size_t index = 0; index < result->tally.cells.count; index++) {
        TallyCell *cell = &result->tally.cells.items[index];
        cell->figures.of[QUERY_COUNT] -= cell->older;
        cell->older = 0;
    }
    regroup(result, query);
}

void query_result_free(QueryResult *result) {
    selection_free(&result->selection);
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
