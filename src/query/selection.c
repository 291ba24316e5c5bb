#include "query/selection.h"

#include "query/births.h"
#include "query/history.h"
#include "query/owners.h"
#include "query/stack_match.h"

typedef struct {
    Selection *selection;
    Births births;
    uint64_t duration;
} FatePass;

static bool holds(const TapeOutline *outline, TapePosition position) {
    return position.event > outline->first_event &&
           position.event < outline->first_event + outline->event_count;
}

static TapeDetail plan_fates(void *context, const TapeOutline *outline) {
    const Selection *selection = ((FatePass *)context)->selection;
    bool has_wanted_ends =
        outline->old_start < MIN_OF(outline->old_limit, selection->window.to.block);
    if (selection->filter->lifetime.given)
        return has_wanted_ends || outline->first_block < selection->window.to.block ? TAPE_EVENTS
                                                                                    : TAPE_SKIP;
    if (!has_wanted_ends)
        return TAPE_SKIP;
    // Elsewhere the chunk's first position stands for that of each of its events.
    return holds(outline, selection->window.to) || holds(outline, selection->at) ? TAPE_EVENTS
                                                                                 : TAPE_OLD_ENDS;
}

static ALWAYS_INLINE void note_end(Selection *selection, const TapeEvent *event, uint64_t end) {
    block_set_toggle(&selection->opposite, event->block,
                     selection_accepts_fate(selection, event, end, event->kind == TAPE_FREE) !=
                         selection_accepts_endless(selection, event));
}

static void note_old_ends(void *context, const TapeBatch *batch) {
    Selection *selection = ((FatePass *)context)->selection;
    const TapeOutline *outline = batch->outline;
    for (size_t index = 0; index < batch->count; index++) {
        const TapeEvent *event = &batch->events[index];
        tape_prefetch_after(event);
        if (event->kind == TAPE_RELEASE ||
            (event->kind == TAPE_FREE && event->block < outline->first_block))
            note_end(selection, event,
                     outline->first_event + (batch->detail == TAPE_EVENTS ? index : 0));
    }
}

void selection_begin_batch(Selection *selection, const TapeBatch *batch) {
    selection->has_unknown_frees = batch->outline->unknown_frees > 0;
    Selection copy = *selection;
    const QueryFilter filter = *selection->filter;
    copy.filter = &filter; // which the compiler then knows not to change
    for (size_t index = 0; copy.defers_recent && index < batch->recent_free_count; index++) {
        size_t position = batch->recent_frees[index];
        tape_prefetch_after(&batch->events[position]);
        note_end(&copy, &batch->events[position], batch->outline->first_event + position);
    }
    selection->opposite = copy.opposite;
}

// Keeps those of `chosen` for which `condition` holds of `event`.
#define KEEP_IF(condition)                                                                         \
    do {                                                                                           \
        size_t kept = 0;                                                                           \
        for (size_t rank = 0; rank < count; rank++) {                                              \
            const TapeEvent *event = &events[chosen[kept] = chosen[rank]];                         \
            tape_prefetch_after(event);                                                            \
            kept += (condition) | (unknowns && event->kind == TAPE_UNKNOWN_FREE);                  \
        }                                                                                          \
        count = kept;                                                                              \
    } while (0)

static ALWAYS_INLINE size_t sieve(const Selection *selection, const TapeEvent *events, size_t count,
                                  uint16_t *chosen, bool unknowns) {
    const QueryFilter *filter = selection->filter;
    const bool *stacks = selection->stacks, *threads = selection->threads;
    const uint64_t least = filter->size.least, range = filter->size.most - least;
    const BlockSet opposite = selection->opposite;
    if (stacks)
        KEEP_IF(stacks[event->stack]);
    if (threads)
        KEEP_IF(threads[event->thread]);
    if (filter->size.given && selection->has_copies)
        KEEP_IF(selection_size_of(selection, event) - least <= range);
    else if (filter->size.given)
        KEEP_IF(event->size - least <= range);
    if (selection->by_fate && selection->endless_count == 0)
        KEEP_IF(block_set_has(&opposite, event->block));
    else if (selection->by_fate && !filter->types && !filter->at && !selection->suppressed)
        KEEP_IF(!block_set_has(&opposite, event->block));
    else if (selection->by_fate)
        KEEP_IF(selection_accepts_endless(selection, event) !=
                block_set_has(&opposite, event->block));
    return count;
}

size_t selection_sieve(const Selection *selection, const TapeEvent *events, size_t count,
                       uint16_t *chosen) {
    for (size_t index = 0; index < SELECTION_SIEVE; index++)
        chosen[index] = (uint16_t)index;
    return selection->has_unknown_frees ? sieve(selection, events, count, chosen, true)
                                        : sieve(selection, events, count, chosen, false);
}

static ALWAYS_INLINE void judge_lifetimes(FatePass *pass, const TapeBatch *batch, bool alone) {
    Selection *selection = pass->selection;
    const QueryRange lifetime = {true, selection->filter->lifetime.least,
                                 selection->filter->lifetime.most};
    if (batch->detail == TAPE_SKIP)
        return;
    births_begin_chunk(&pass->births, batch->outline);
    for (size_t index = 0; index < batch->count; index++) {
        const TapeEvent *event = &batch->events[index];
        tape_prefetch_after(event);
        if (event->kind == TAPE_UNKNOWN_FREE || event->block >= selection->window.to.block)
            continue;
        bool before = alone || selection_accepts_endless(selection, event), after;
        if (event->kind == TAPE_ALLOCATE) {
            births_note(&pass->births, event);
            after = before && query_range_holds(&lifetime, pass->duration - event->time);
        } else {
            uint64_t born = births_take(&pass->births, event);
            before = before && query_range_holds(&lifetime, pass->duration - born);
            after = query_range_holds(&lifetime, event->time - born) &&
                    (alone ||
                     selection_accepts_fate(selection, event, batch->outline->first_event + index,
                                            event->kind == TAPE_FREE));
        }
        block_set_toggle(&selection->opposite, event->block, before != after);
    }
}

static void note_lifetimes(void *context, const TapeBatch *batch) {
    FatePass *pass = context;
    const QueryFilter *filter = pass->selection->filter;
    if (filter->types || filter->leaked || filter->at || pass->selection->suppressed)
        judge_lifetimes(pass, batch, false);
    else
        judge_lifetimes(pass, batch, true);
}

static void find_endless(Selection *selection) {
    const QueryFilter *filter = selection->filter;
    unsigned types = filter->types ? filter->types : ~0U;
    uint64_t edge = selection->window.from.block;
    uint64_t first = types >> QUERY_AOFO & 1 ? 0 : edge;
    uint64_t limit = types >> QUERY_AIFO & 1 ? UINT64_MAX : edge;
    limit = filter->at ? MIN_OF(limit, selection->at.block) : limit;
    selection->first_endless = first;
    selection->endless_count = limit > first ? limit - first : 0;
}

static double find_fates(Selection *selection, Tape *tape, const Progress *progress) {
    bool by_lifetime = selection->filter->lifetime.given;
    double share = by_lifetime ? 0.5 : 0.2;
    FatePass pass = {.selection = selection, .duration = tape_catalog(tape)->duration};
    tape_scan(tape, &(TapeScan){plan_fates, by_lifetime ? note_lifetimes : note_old_ends, &pass,
                                progress_part(progress, 0, share)});
    births_free(&pass.births);
    selection->defers_recent = !by_lifetime;
    return share;
}

static bool choose_stacks(Selection *selection, const TapeCatalog *catalog, Error *error) {
    const QueryFilter *filter = selection->filter;
    if (filter->suppressions.count > 0)
        selection->suppressed = stack_match_suppressions(catalog, &filter->suppressions);
    if (filter->stack)
        selection->stacks = stack_match_pattern(catalog, filter->stack, error);
    if (filter->stack && !selection->stacks)
        return false;
    if (!filter->focus)
        return true;
    bool *focused = stack_match_function(catalog, filter->focus, error);
    for (size_t stack = 0; focused && selection->stacks && stack < catalog->stacks.count; stack++)
        focused[stack] &= selection->stacks[stack];
    free(selection->stacks);
    selection->stacks = focused;
    return focused != NULL;
}

static void find_copies(Selection *selection, const TapeCatalog *catalog) {
    selection->copies = memory_zeroed(catalog->threads.count, sizeof *selection->copies);
    for (size_t lane = 0; lane < catalog->threads.count; lane++) {
        selection->copies[lane] = MAX_OF(catalog->threads.items[lane].copies, 1);
        selection->has_copies |= selection->copies[lane] > 1;
    }
}

bool selection_prepare(Selection *selection, Tape *tape, const Query *query, double *share,
                       Error *error) {
    const QueryFilter *filter = &query->filter;
    *selection = (Selection){.filter = filter};
    if (!moment_find_window(tape, filter->from, filter->to, &selection->window, error) ||
        (filter->at && !moment_find(tape, filter->at, &selection->at, error)) ||
        !history_suffices(tape, query, selection, error) ||
        !owners_select(tape_catalog(tape), filter, &selection->threads, error) ||
        !choose_stacks(selection, tape_catalog(tape), error)) {
        selection_free(selection);
        return false;
    }
    *share = 0;
    find_copies(selection, tape_catalog(tape));
    if (tape_table_has_spans(filter->table)) // whose fates are known at once
        return true;
    selection->by_fate = filter->types || filter->leaked || filter->at || filter->lifetime.given ||
                         selection->suppressed;
    find_endless(selection);
    if (selection->by_fate)
        *share = find_fates(selection, tape, &query->progress);
    return true;
}

void selection_free(Selection *selection) {
    free(selection->stacks);
    free(selection->threads);
    free(selection->suppressed);
    free(selection->copies);
    block_set_free(&selection->opposite);
}
