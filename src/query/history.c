#include "query/history.h"

HistoryTotals history_totals(const TapeCatalog *catalog, TapeTable table) {
    if (tape_table_has_spans(table))
        return (HistoryTotals){0};
    HistoryTotals totals = {.is_known = tape_catalog_lacks_history(catalog) &&
                                        (catalog->levels[table].count > 0 || !catalog->ends_early)};
    totals.has_peak = totals.is_known && catalog->settings.extent == TAPE_LIVE;
    for (size_t index = 0; index < catalog->levels[table].count; index++) {
        const TapeLevel *level = &catalog->levels[table].items[index];
        totals.allocations = level->count;
        totals.bytes = level->bytes;
        if (level->highest > totals.peak) {
            totals.peak = level->highest;
            totals.peak_time = level->highest_time;
        }
    }
    return totals;
}

void history_draw_levels(Timeline *timeline, const TapeCatalog *catalog, TapeTable table) {
    for (size_t index = 0; index < catalog->levels[table].count; index++) {
        const TapeLevel *level = &catalog->levels[table].items[index];
        timeline_advance(timeline, level->highest_time);
        timeline_set(timeline, level->highest_time, level->highest);
        timeline->level = level->live;
        timeline_advance(timeline, level->time);
    }
    timeline_finish(timeline);
}

bool history_require(const TapeCatalog *catalog, const char *what, Error *error) {
    if (!tape_catalog_lacks_history(catalog))
        return true;
    bool live = catalog->settings.extent == TAPE_LIVE;
    return error_set(error,
                     "%s cannot answer questions about %s: it holds only the blocks that were "
                     "alive at its end. For those, record %s, or with --ring.",
                     live ? "a tape that was recorded with --live" : "a snapshot", what,
                     live ? "without --live" : "the whole history");
}

bool history_has_lost_blocks(const Tape *tape) {
    const TapeCatalog *catalog = tape_catalog(tape);
    return catalog->ends_early && catalog->settings.extent != TAPE_WHOLE &&
           !tape_table_has_spans(tape_selected(tape)) && tape_end(tape).block == 0;
}

static bool require_blocks(const Tape *tape, const Query *query, Error *error) {
    if (!history_has_lost_blocks(tape))
        return true;
    if (tape_catalog(tape)->settings.extent != TAPE_LIVE)
        return error_set(error, "this tape is incomplete: it is cut or damaged before its first "
                                "block. Use another copy of it.");
    return query->wants_totals_only ||
           error_set(error,
                     "this tape is incomplete, and has no blocks: --live writes them only when "
                     "recording ends. Use a snapshot: 'heaptape snapshot PID' takes one of a "
                     "running recording. For the totals, run 'heaptape report' without a query.");
}

// Nothing is alive at the very start, so that is known too.
static bool is_known(const Tape *tape, TapePosition position) {
    TapePosition end = tape_end(tape);
    return (position.event == end.event && position.time == end.time) ||
           (position.event == 0 && position.time == 0);
}

bool history_suffices(const Tape *tape, const Query *query, const Selection *selection,
                      Error *error) {
    const TapeCatalog *catalog = tape_catalog(tape);
    const QueryFilter *filter = &query->filter;
    if (!require_blocks(tape, query, error))
        return false;
    if (!tape_catalog_lacks_history(catalog))
        return true;
    if (!is_known(tape, selection->window.to) || (filter->at && !is_known(tape, selection->at)))
        return history_require(catalog, "earlier moments", error);
    if (filter->types & (1U << QUERY_AIFI | 1U << QUERY_AOFI))
        return history_require(catalog, "freed blocks (AIFI and AOFI)", error);
    if (filter->types || filter->leaked || filter->at)
        return true;
    bool by_type = query_has_key(&query->keys, QUERY_KEY_TYPE) && !query->accepts_survivors;
    if (is_known(tape, selection->window.from) && !by_type)
        return true;
    history_require(catalog, by_type ? "all lifetime types" : "all blocks of a window", error);
    Error plain = *error;
    return error_set(error, "%s To ask about the blocks that it has, add --type AIFO%s.",
                     plain.message, by_type ? ",AOFO" : "");
}
