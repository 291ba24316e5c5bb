#include "query/strata.h"

#include "query/spans.h"

#include <string.h>

enum {
    EVENT_BUDGET = 1 << 23 // that are decoded only for a finer picture
};

typedef struct {
    const QueryResult *result;
    const Selection *selection;
    const uint8_t *layers;
    Map decoded; // the first events, plus 1, of the chunks that are worth it
    Timeline line;
    StrataStep *steps;
    uint64_t live[STRATA_LAYERS];
    uint64_t changed; // a bit for each layer that may differ from the current step's copy
    bool has_begun;
} Pass;

// The area of the picture that the chunk's totals would leave in doubt.
static double need_of(const Pass *pass, const Tape *tape, size_t index) {
    const Timeline *line = &pass->line;
    const TapeOutline *outline = tape_outline(tape, index);
    double steps =
        (double)(outline->to - outline->from) * (double)line->steps / ((double)line->duration + 1);
    uint64_t after =
        index + 1 < tape_batch_count(tape) ? tape_outline(tape, index + 1)->live_bytes : 0;
    uint64_t swing =
        MAX_OF(outline->peak_bytes, outline->live_bytes) - MIN_OF(outline->live_bytes, after);
    return (steps + 1) * ((double)swing + (double)pass->result->tally.heap.peak / 100 + 1);
}

typedef struct {
    double need;
    const TapeOutline *outline;
} Claim;

static int compare_claims(const void *left, const void *right) {
    const Claim *a = left, *b = right;
    return (a->need < b->need) - (a->need > b->need);
}

static void choose_decoded(Pass *pass, const Tape *tape) {
    ARRAY_OF(Claim) claims = {0};
    for (size_t index = 0; index < tape_batch_count(tape); index++) {
        const TapeOutline *outline = tape_outline(tape, index);
        if (moment_window_holds(&pass->selection->window, outline))
            ARRAY_PUSH(claims, (Claim){need_of(pass, tape, index), outline});
    }
    if (claims.count > 1)
        qsort(claims.items, claims.count, sizeof *claims.items, compare_claims);
    uint64_t events = 0;
    for (size_t index = 0; index < claims.count && events < EVENT_BUDGET; index++) {
        events += claims.items[index].outline->event_count;
        map_set(&pass->decoded, claims.items[index].outline->first_event + 1, true);
    }
    free(claims.items);
}

static TapeDetail choose_detail(void *context, const TapeOutline *outline) {
    const Pass *pass = context;
    const Window *window = &pass->selection->window;
    uint64_t peak = pass->result->tally.peak.event;
    if (outline->first_event >= window->to.event)
        return TAPE_SKIP;
    if (selection_splits_cells(pass->selection) || !outline->has_cells)
        return TAPE_EVENTS;
    if (tape_outline_end(outline) <= window->from.event)
        return TAPE_TOTALS;
    bool has_peak = peak > outline->first_event && peak <= tape_outline_end(outline);
    return !moment_window_holds(window, outline) || has_peak ||
                   map_get(&pass->decoded, outline->first_event + 1)
               ? TAPE_EVENTS
               : TAPE_TOTALS;
}

static void keep_layers(Pass *pass, size_t step) {
    pass->line.highest[step] = pass->line.level;
    memcpy(pass->steps[step].live, pass->live, sizeof pass->live);
}

static void advance(Pass *pass, uint64_t time) {
    size_t step = pass->line.step + pass->has_begun;
    pass->has_begun = true;
    timeline_advance(&pass->line, time);
    for (; step <= pass->line.step; step++)
        keep_layers(pass, step);
}

static ALWAYS_INLINE void change(Pass *pass, uint32_t stack, uint64_t bytes) {
    pass->live[pass->layers[stack]] += bytes;
    pass->changed |= UINT64_C(1) << pass->layers[stack];
    pass->line.level += bytes;
}

static ALWAYS_INLINE void observe(Pass *pass) {
    size_t step = pass->line.step;
    if (pass->line.level <= pass->line.highest[step])
        return;
    pass->line.highest[step] = pass->line.level;
    for (; pass->changed; pass->changed &= pass->changed - 1) {
        int layer = __builtin_ctzll(pass->changed);
        pass->steps[step].live[layer] = pass->live[layer];
    }
}

static void take_events(Pass *pass, const TapeBatch *batch) {
    const Selection *selection = pass->selection;
    uint64_t start = batch->outline->first_event;
    for (size_t index = 0; index < batch->count && start + index < selection->window.to.event;
         index++) {
        const TapeEvent *event = &batch->events[index];
        tape_prefetch_after(event);
        if (event->kind == TAPE_UNKNOWN_FREE || !selection_has(selection, event))
            continue;
        bool inside = start + index >= selection->window.from.event;
        if (inside && UNLIKELY(event->time >= pass->line.step_end || !pass->has_begun))
            advance(pass, event->time);
        change(pass, event->stack, event->kind == TAPE_ALLOCATE ? event->size : 0 - event->size);
        if (inside && event->kind == TAPE_ALLOCATE) {
            pass->steps[pass->line.step].allocations += selection->copies[event->thread];
            observe(pass);
        }
    }
}

void strata_share_out(StrataStep *steps, const Timeline *line, uint64_t from, uint64_t to,
                      uint64_t count) {
    double rate = (double)count / ((double)(to - from) + 1);
    double place =
        (double)(from - line->start) / ((double)line->duration + 1) * (double)line->steps;
    for (size_t step = (size_t)MAX_OF(MIN_OF(place, (double)line->steps) - 1, 0);
         from <= to && step < line->steps; step++) {
        uint64_t end = MAX_OF(MIN_OF(timeline_end_of_step(line, step), to + 1), from);
        steps[step].allocations += rate * (double)(end - from);
        from = end;
    }
}

static void take_totals(Pass *pass, const TapeBatch *batch) {
    bool inside = moment_window_holds(&pass->selection->window, batch->outline);
    if (inside)
        advance(pass, batch->outline->to);
    uint64_t count = 0;
    for (const TapeCell *cell = batch->cells; cell < batch->cells + batch->cell_count; cell++) {
        if (!selection_has_owner(pass->selection, cell->stack, cell->thread))
            continue;
        change(pass, cell->stack,
               cell->allocated.bytes - cell->freed.bytes - cell->old_freed.bytes -
                   cell->released.bytes);
        count += cell->allocated.count * pass->selection->copies[cell->thread];
    }
    if (inside) {
        observe(pass);
        strata_share_out(pass->steps, &pass->line, batch->outline->from, batch->outline->to, count);
    }
}

static void visit(void *context, const TapeBatch *batch) {
    if (batch->detail == TAPE_EVENTS)
        take_events(context, batch);
    else if (batch->detail == TAPE_TOTALS)
        take_totals(context, batch);
}

typedef struct {
    Pass *pass;
    double *rates; // by step, and then by layer
} SpanPass;

static void take_span(void *context, const QuerySpan *selected) {
    const SpanPass *spans = context;
    Pass *pass = spans->pass;
    const TapeSpan *span = selected->span;
    spans_spread(&pass->line, pass->result->table, span, spans->rates + pass->layers[span->stack],
                 STRATA_LAYERS);
    pass->steps[spans_step(&pass->line, span->end)].allocations++;
}

static void take_spans(Pass *pass, Tape *tape, const Progress *progress) {
    size_t count = pass->line.steps * STRATA_LAYERS;
    SpanPass spans = {pass, memory_zeroed(count, sizeof *spans.rates)};
    spans_walk(tape, pass->selection, progress, take_span, &spans);
    for (size_t index = 0; index < count; index++)
        pass->steps[index / STRATA_LAYERS].live[index % STRATA_LAYERS] =
            (uint64_t)MIN_OF(spans.rates[index] + 0.5, 0x1p56);
    free(spans.rates);
}

StrataStep *strata_find(Tape *tape, const QueryResult *result, const uint8_t *layers,
                        const Progress *progress) {
    const Window *window = &result->tally.window;
    size_t steps = result->tally.heap.steps;
    Pass pass = {.result = result,
                 .selection = &result->selection,
                 .layers = layers,
                 .steps = memory_zeroed(steps, sizeof(StrataStep))};
    timeline_init(&pass.line, window->from.time, window->to.time, steps);
    if (tape_table_has_spans(result->table)) {
        take_spans(&pass, tape, progress);
    } else {
        choose_decoded(&pass, tape);
        tape_scan(tape, &(TapeScan){choose_detail, visit, &pass, *progress});
        advance(&pass, TAPE_NEVER);
    }
    timeline_free(&pass.line);
    map_free(&pass.decoded);
    return pass.steps;
}
