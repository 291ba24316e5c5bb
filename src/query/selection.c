#include "query/selection.h"

#include "query/births.h"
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
                         selection_accepts_fate(selection, event, TAPE_NEVER, false));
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

static void note_lifetimes(void *context, const TapeBatch *batch) {
    FatePass *pass = context;
    Selection *selection = pass->selection;
    const QueryRange lifetime = selection->filter->lifetime;
    if (batch->detail == TAPE_SKIP)
        return;
    births_begin_chunk(&pass->births, batch->outline);
    for (size_t index = 0; index < batch->count; index++) {
        const TapeEvent *event = &batch->events[index];
        tape_prefetch_after(event);
        if (event->kind == TAPE_UNKNOWN_FREE || event->block >= selection->window.to.block)
            continue;
        bool before = selection_accepts_fate(selection, event, TAPE_NEVER, false), after;
        if (event->kind == TAPE_ALLOCATE) {
            births_note(&pass->births, event);
            after = before && query_range_holds(&lifetime, pass->duration - event->time);
        } else {
            uint64_t born = births_take(&pass->births, event);
            before = before && query_range_holds(&lifetime, pass->duration - born);
            after = query_range_holds(&lifetime, event->time - born) &&
                    selection_accepts_fate(selection, event, batch->outline->first_event + index,
                                           event->kind == TAPE_FREE);
        }
        block_set_toggle(&selection->opposite, event->block, before != after);
    }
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

bool selection_prepare(Selection *selection, Tape *tape, const Query *query, double *share,
                       Error *error) {
    const QueryFilter *filter = &query->filter;
    *selection = (Selection){.filter = filter};
    if (!moment_find_window(tape, filter->from, filter->to, &selection->window, error) ||
        (filter->at && !moment_find(tape, filter->at, &selection->at, error)) ||
        !owners_select(tape_catalog(tape), filter, &selection->threads, error) ||
        !choose_stacks(selection, tape_catalog(tape), error)) {
        selection_free(selection);
        return false;
    }
    selection->by_fate = filter->types || filter->leaked || filter->at || filter->lifetime.given ||
                         selection->suppressed;
    *share = selection->by_fate ? find_fates(selection, tape, &query->progress) : 0;
    return true;
}

void selection_free(Selection *selection) {
    free(selection->stacks);
    free(selection->threads);
    free(selection->suppressed);
    block_set_free(&selection->opposite);
}
