#include "query/plan.h"

void plan_init(Plan *plan, const Tape *tape, const Query *query, const Selection *selection,
               const Growth *growth) {
    const Window *window = &selection->window;
    *plan = (Plan){.selection = selection,
                   .growth = growth,
                   .by_type = query_has_key(&query->keys, QUERY_KEY_TYPE),
                   .by_lifetime = query_has_key(&query->keys, QUERY_KEY_LIFETIME),
                   .timeline_step = query->timeline_steps ? (window->to.time - window->from.time) /
                                                                query->timeline_steps
                                                          : TAPE_NEVER};
    plan->needs_blocks = selection_splits_cells(selection) || plan->by_lifetime ||
                         query_has_key(&query->keys, QUERY_KEY_SIZE);
    for (size_t index = 0; index < tape_batch_count(tape); index++) {
        const TapeOutline *outline = tape_outline(tape, index);
        if (outline->first_event < window->from.event &&
            tape_outline_end(outline) > window->from.event)
            plan->first = outline;
        if (moment_window_holds(window, outline) &&
            (!plan->peak || outline->peak_bytes > plan->peak->peak_bytes))
            plan->peak = outline;
    }
}

// Whether the chunk may end blocks on both sides of some block number from `least` to `most`.
static bool straddles(const TapeOutline *outline, uint64_t least, uint64_t most) {
    return outline->old_start < most && outline->old_limit > least;
}

static bool straddles_chunk(const TapeOutline *outline, const TapeOutline *other) {
    return other && outline->first_event > other->first_event &&
           straddles(outline, other->first_block, other->first_block + other->block_count);
}

static TapeDetail detail_after(const Plan *plan, const TapeOutline *outline) {
    const Window *window = &plan->selection->window;
    if (outline->old_start >= MIN_OF(outline->old_limit, window->to.block))
        return TAPE_SKIP;
    if (plan->by_lifetime)
        return TAPE_EVENTS;
    bool alike = outline->has_cells && !plan->needs_blocks &&
                 outline->old_limit <= window->to.block &&
                 !(plan->by_type && straddles(outline, window->from.block, window->from.block));
    return alike ? TAPE_TOTALS : TAPE_OLD_ENDS;
}

static TapeDetail detail_inside(const Plan *plan, const TapeOutline *outline) {
    // The tape's levels are those of all blocks.
    if (!selection_is_everything(plan->selection) || outline == plan->peak ||
        outline->longest_piece > plan->timeline_step || growth_needs_events(plan->growth, outline))
        return TAPE_EVENTS;
    // An end changes a block's type, and takes its share of the peak along. The peak is at the
    // window's start, or in one of two chunks, or else later than this one.
    uint64_t first_block = plan->selection->window.from.block;
    bool differ = straddles(outline, first_block, first_block) ||
                  straddles_chunk(outline, plan->first) || straddles_chunk(outline, plan->peak);
    return plan->by_type && differ ? TAPE_OLD_ENDS : TAPE_TOTALS;
}

TapeDetail plan_detail(const Plan *plan, const TapeOutline *outline) {
    const Window *window = &plan->selection->window;
    if (outline->first_event >= window->to.event)
        return detail_after(plan, outline);
    if (plan->needs_blocks || !outline->has_cells)
        return TAPE_EVENTS;
    if (tape_outline_end(outline) <= window->from.event)
        return TAPE_TOTALS;
    return moment_window_holds(window, outline) ? detail_inside(plan, outline) : TAPE_EVENTS;
}
