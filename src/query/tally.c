#include "query/tally.h"

#include "query/births.h"
#include "query/plan.h"

enum {
    LOOK_AHEAD = 24 // events
};

typedef enum {
    BEFORE,
    INSIDE,
    AFTER
} Phase;

typedef struct {
    Tally *tally;
    Selection *selection;
    CellIndex index;
    Births births;
    Growth growth;
    Plan plan;
    Phase phase;
    uint32_t stack_mask;
    bool moves; // a block's end can change its cell
    uint64_t duration;
    uint64_t first_block, peak_block; // copies, of the window and of the peak
    uint64_t level, peak;
    uint64_t peaks;     // how often the level has reached a new height
    uint64_t next_time; // at which the timeline or the growth needs attention
} Pass;

// Constants in the loops over events, which get a copy for each combination.
typedef struct {
    Phase phase;
    CellLayout layout;
} Mode;

// Blocks that are treated alike.
typedef struct {
    uint32_t stack, thread;
    uint64_t block; // the number of any of them
    uint64_t count, bytes;
    uint64_t born; // only where lifetimes matter, and then they are one event
} Blocks;

// A cell's share of the peak is what it held then, so it is noted only when the cell next changes.
static ALWAYS_INLINE TallyCell *change_cell(Pass *pass, Mode mode, const Blocks *blocks,
                                            unsigned type, uint64_t lifetime,
                                            uint64_t live_change) {
    uint64_t size = blocks->count > 1 ? blocks->bytes / blocks->count : blocks->bytes;
    size_t number = cell_index_find_as(
        &pass->index, mode.layout,
        (CellKey){blocks->stack & pass->stack_mask, blocks->thread, type, size, lifetime});
    TallyCell *cell = &pass->index.cells->items[number];
    uint64_t *live = &pass->index.live.items[number];
    cell->figures.of[QUERY_PEAK] =
        cell->peaks_seen == pass->peaks ? cell->figures.of[QUERY_PEAK] : *live;
    cell->peaks_seen = pass->peaks;
    *live += live_change;
    pass->level += live_change;
    return cell;
}

static ALWAYS_INLINE unsigned first_type(const Pass *pass, const Blocks *blocks) {
    return blocks->block >= pass->first_block ? QUERY_AIFO : QUERY_AOFO;
}

// Until finish_cells, the columns of leaks hold what was freed, which spares most events a sum.
static ALWAYS_INLINE void add(Pass *pass, Mode mode, const Blocks *blocks) {
    TallyCell *cell =
        change_cell(pass, mode, blocks, mode.phase == INSIDE ? QUERY_AIFO : QUERY_AOFO,
                    pass->duration - blocks->born, blocks->bytes);
    cell->figures.of[QUERY_COUNT] += blocks->count;
    cell->figures.of[QUERY_SIZE] += blocks->bytes;
    cell->figures.of[QUERY_IMPACT] += mode.phase == INSIDE ? blocks->bytes : 0;
}

// Returns the cell in which the blocks belong, now that they have ended.
static ALWAYS_INLINE TallyCell *move(Pass *pass, Mode mode, const Blocks *blocks, TallyCell *from,
                                     uint64_t time) {
    unsigned type = first_type(pass, blocks);
    uint64_t impact = type == QUERY_AIFO ? blocks->bytes : 0;
    uint64_t share = blocks->block < pass->peak_block ? blocks->bytes : 0;
    uint64_t *of = from->figures.of;
    of[QUERY_COUNT] -= blocks->count;
    of[QUERY_SIZE] -= blocks->bytes;
    of[QUERY_IMPACT] -= impact;
    of[QUERY_PEAK] -= share;
    uint64_t older = type == QUERY_AOFO ? blocks->count : 0;
    from->older -= older;
    TallyCell *to =
        change_cell(pass, mode, blocks, type | (mode.phase == INSIDE ? QUERY_FREED_INSIDE : 0),
                    time - blocks->born, 0);
    of = to->figures.of;
    of[QUERY_COUNT] += blocks->count;
    of[QUERY_SIZE] += blocks->bytes;
    of[QUERY_IMPACT] += impact;
    of[QUERY_PEAK] += share;
    to->older += older;
    return to;
}

static ALWAYS_INLINE void end(Pass *pass, Mode mode, const Blocks *blocks, bool freed,
                              uint64_t brief, uint64_t time) {
    TallyCell *cell =
        change_cell(pass, mode, blocks, first_type(pass, blocks), pass->duration - blocks->born,
                    mode.phase == AFTER ? 0 : 0 - blocks->bytes);
    if (mode.phase == BEFORE) {
        cell->figures.of[QUERY_COUNT] -= blocks->count;
        cell->figures.of[QUERY_SIZE] -= blocks->bytes;
        return;
    }
    if (mode.layout == CELLS_BY_MORE ? pass->moves : mode.layout == CELLS_BY_STACK_AND_TYPE)
        cell = move(pass, mode, blocks, cell, time);
    uint64_t *of = cell->figures.of;
    of[QUERY_IMPACT] -= mode.phase == INSIDE ? blocks->bytes : 0;
    of[QUERY_LEAKED] += freed ? blocks->bytes : 0;
    of[QUERY_LEAKED_COUNT] += freed ? blocks->count : 0;
    of[QUERY_SHORT_LIVED] += brief;
}

static NEVER_INLINE void reach_time(Pass *pass, uint64_t time, bool late) {
    Timeline *heap = &pass->tally->heap;
    growth_sample(&pass->growth, &pass->index, time, late);
    if (!late)
        heap->level = pass->level;
    timeline_advance(heap, time);
    pass->next_time = MIN_OF(heap->step_end, pass->growth.next_time);
}

static ALWAYS_INLINE void note_peak(Pass *pass, TapePosition position) {
    pass->peak = pass->level;
    pass->tally->peak = position;
    pass->peak_block = position.block;
    pass->peaks++;
}

// Enters the phase in which the event at `position` lies.
static void reach_event(Pass *pass, uint64_t position) {
    const Window *window = &pass->tally->window;
    if (pass->phase == BEFORE && position >= window->from.event) {
        pass->phase = INSIDE;
        pass->tally->heap.level = pass->tally->heap.highest[0] = pass->level;
        note_peak(pass, window->from);
        TallyCells *cells = &pass->tally->cells;
        for (size_t index = 0; index < cells->count; index++)
            cells->items[index].older = cells->items[index].figures.of[QUERY_COUNT];
    }
    if (pass->phase == INSIDE && position >= window->to.event) {
        pass->phase = AFTER;
        reach_time(pass, window->to.time, false);
    }
}

static ALWAYS_INLINE void count_events(Pass *pass, Mode mode, const TapeBatch *batch, size_t first,
                                       size_t limit) {
    Tally *tally = pass->tally;
    const bool by_lifetime = mode.layout == CELLS_BY_MORE && pass->index.by_lifetime;
    const TapeEvent *events = batch->events;
    const uint32_t *copies = pass->selection->copies;
    uint16_t chosen[SELECTION_SIEVE];
    size_t count = selection_sieve(pass->selection, batch->events + first, limit - first, chosen);
    size_t ahead = mode.layout != CELLS_BY_MORE && cell_index_is_large(&pass->index) ? count : 0;
    for (size_t rank = 0; rank < count; rank++) {
        if (UNLIKELY(rank + LOOK_AHEAD < ahead))
            cell_index_prefetch(&pass->index, mode.layout,
                                events[first + chosen[rank + LOOK_AHEAD / 2]].stack,
                                events[first + chosen[rank + LOOK_AHEAD]].stack);
        size_t index = first + chosen[rank];
        const TapeEvent *event = &events[index];
        tape_prefetch_after(event);
        if (UNLIKELY(event->kind == TAPE_UNKNOWN_FREE)) {
            tally->unknown_frees += mode.phase == INSIDE;
            continue;
        }
        if (mode.phase == AFTER && event->block >= tally->window.to.block)
            continue;
        if (UNLIKELY(mode.phase == INSIDE && event->time >= pass->next_time) &&
            batch->detail == TAPE_EVENTS)
            reach_time(pass, event->time, false);
        Blocks blocks = {event->stack,          event->thread, event->block,
                         copies[event->thread], event->size,   event->time};
        if (event->kind != TAPE_ALLOCATE) {
            if (by_lifetime)
                blocks.born = births_take(&pass->births, event);
            end(pass, mode, &blocks, event->kind == TAPE_FREE, event->brief * blocks.count,
                event->time);
            continue;
        }
        if (by_lifetime)
            births_note(&pass->births, event);
        add(pass, mode, &blocks);
        if (mode.phase != INSIDE)
            continue;
        uint64_t *highest = &tally->heap.highest[tally->heap.step];
        *highest = MAX_OF(*highest, pass->level);
        if (UNLIKELY(pass->level > pass->peak))
            note_peak(pass, (TapePosition){batch->outline->first_event + index + 1,
                                           event->block + 1, event->time});
    }
}

static ALWAYS_INLINE void count_as(Pass *pass, Phase phase, const TapeBatch *batch, size_t first,
                                   size_t limit) {
    CellLayout layout = cell_index_layout(&pass->index);
    if (layout == CELLS_BY_STACK)
        count_events(pass, (Mode){phase, CELLS_BY_STACK}, batch, first, limit);
    else if (layout == CELLS_BY_STACK_AND_TYPE)
        count_events(pass, (Mode){phase, CELLS_BY_STACK_AND_TYPE}, batch, first, limit);
    else
        count_events(pass, (Mode){phase, CELLS_BY_MORE}, batch, first, limit);
}

static void count_in_phase(Pass *pass, const TapeBatch *batch, size_t first, size_t limit) {
    for (size_t end; first < limit; first = end) {
        end = MIN_OF(first + SELECTION_SIEVE, limit);
        if (pass->phase == BEFORE)
            count_as(pass, BEFORE, batch, first, end);
        else if (pass->phase == INSIDE)
            count_as(pass, INSIDE, batch, first, end);
        else
            count_as(pass, AFTER, batch, first, end);
    }
}

static void count_batch(Pass *pass, const TapeBatch *batch) {
    const Window *window = &pass->tally->window;
    uint64_t start = batch->outline->first_event;
    selection_begin_batch(pass->selection, batch);
    if (pass->index.by_lifetime)
        births_begin_chunk(&pass->births, batch->outline);
    for (size_t first = 0, limit; first < batch->count; first = limit) {
        reach_event(pass, start + first);
        uint64_t edge = pass->phase == BEFORE   ? window->from.event
                        : pass->phase == INSIDE ? window->to.event
                                                : TAPE_NEVER;
        limit = (size_t)MIN_OF(edge - start, batch->count);
        count_in_phase(pass, batch, first, limit);
    }
}

static void count_cell(Pass *pass, const TapeBatch *batch, const TapeCell *cell) {
    const TapeOutline *outline = batch->outline;
    const Mode mode = {pass->phase, cell_index_layout(&pass->index)};
    const uint64_t copies = pass->selection->copies[cell->thread];
    Blocks blocks = {cell->stack,           cell->thread,
                     outline->first_block,  cell->allocated.count * copies,
                     cell->allocated.bytes, 0};
    if (pass->phase != AFTER && blocks.count > 0) {
        add(pass, mode, &blocks);
        blocks.count = cell->freed.count * copies;
        blocks.bytes = cell->freed.bytes;
        end(pass, mode, &blocks, true, cell->brief * copies, 0);
    }
    if (batch->detail == TAPE_OLD_ENDS)
        return;
    blocks.block = outline->old_start;
    blocks.count = cell->old_freed.count * copies;
    blocks.bytes = cell->old_freed.bytes;
    if (blocks.count > 0)
        end(pass, mode, &blocks, true, cell->old_brief * copies, 0);
    blocks.count = cell->released.count * copies;
    blocks.bytes = cell->released.bytes;
    if (blocks.count > 0)
        end(pass, mode, &blocks, false, 0, 0);
}

static void draw_pieces(Timeline *heap, const TapeBatch *batch) {
    for (const TapePiece *piece = batch->pieces; piece < batch->pieces + batch->piece_count;
         piece++) {
        timeline_advance(heap, piece->highest_time);
        heap->highest[heap->step] = MAX_OF(heap->highest[heap->step], piece->highest);
        heap->level = piece->end_level;
        timeline_advance(heap, piece->end_time);
    }
}

static void count_totals(Pass *pass, const TapeBatch *batch) {
    if (pass->phase == INSIDE) {
        reach_time(pass, batch->outline->from, false);
        draw_pieces(&pass->tally->heap, batch);
        pass->tally->unknown_frees += batch->outline->unknown_frees;
    }
    bool has_news = pass->phase != AFTER || batch->detail == TAPE_TOTALS;
    for (size_t index = 0; has_news && index < batch->cell_count; index++)
        if (selection_has_owner(pass->selection, batch->cells[index].stack,
                                batch->cells[index].thread))
            count_cell(pass, batch, &batch->cells[index]);
    count_in_phase(pass, batch, 0, batch->count);
    if (pass->phase == INSIDE)
        reach_time(pass, batch->outline->to, true);
}

static void visit(void *context, const TapeBatch *batch) {
    Pass *pass = context;
    reach_event(pass, batch->outline->first_event);
    if (batch->detail == TAPE_EVENTS)
        count_batch(pass, batch);
    else if (batch->detail != TAPE_SKIP)
        count_totals(pass, batch);
}

static TapeDetail choose_detail(void *context, const TapeOutline *outline) {
    return plan_detail(&((Pass *)context)->plan, outline);
}

static void finish_cells(TallyCells *cells, const uint64_t *live, uint64_t peaks) {
    size_t kept = 0;
    for (size_t index = 0; index < cells->count; index++) {
        TallyCell *cell = &cells->items[index];
        uint64_t *of = cell->figures.of;
        if (cell->peaks_seen != peaks)
            of[QUERY_PEAK] = live[index];
        of[QUERY_LEAKED] = of[QUERY_SIZE] - of[QUERY_LEAKED];
        of[QUERY_LEAKED_COUNT] = of[QUERY_COUNT] - of[QUERY_LEAKED_COUNT];
        if (of[QUERY_COUNT] != 0)
            cells->items[kept++] = *cell;
    }
    cells->count = kept;
}

void tally_run(Tally *tally, Tape *tape, const Query *query, Selection *selection,
               const Sites *sites, const Progress *progress) {
    const TapeCatalog *catalog = tape_catalog(tape);
    const Window *window = &selection->window;
    *tally = (Tally){.window = *window};
    timeline_init(&tally->heap, window->from.time, window->to.time, query->timeline_steps);
    Pass pass = {.tally = tally,
                 .selection = selection,
                 .stack_mask = query->ignores_stacks ? 0 : UINT32_MAX,
                 .duration = catalog->duration,
                 .first_block = window->from.block};
    cell_index_init(&pass.index, &tally->cells, &query->keys, catalog->stacks.count);
    pass.moves = pass.index.by_type || pass.index.by_lifetime;
    // Live blocks would stand in cells that they later leave.
    Window span = growth_span(catalog, *window, selection->threads);
    growth_init(&pass.growth, catalog, sites, &span,
                !query->skip_growth && !pass.moves && !tape_catalog_lacks_history(catalog));
    plan_init(&pass.plan, tape, query, selection, &pass.growth);

    tape_scan(tape, &(TapeScan){choose_detail, visit, &pass, *progress});
    reach_event(&pass, TAPE_NEVER);

    timeline_finish(&tally->heap);
    tally->heap.peak = pass.peak;
    tally->heap.peak_time = tally->peak.time;
    growth_finish(&pass.growth, &tally->cells);
    finish_cells(&tally->cells, pass.index.live.items, pass.peaks);
    tally_sum(tally);
    cell_index_free(&pass.index);
    births_free(&pass.births);
}

void tally_sum(Tally *tally) {
    tally->total = (QueryFigures){{0}};
    for (size_t index = 0; index < tally->cells.count; index++)
        query_figures_add(&tally->total, &tally->cells.items[index].figures);
}

void tally_free(Tally *tally) {
    free(tally->cells.items);
    timeline_free(&tally->heap);
}
