#include "query/spans.h"

typedef struct {
    const Selection *selection;
    uint64_t end;
    SpanVisitor *visit;
    void *context;
} Walk;

bool spans_selects(const Selection *selection, uint64_t end, const TapeSpan *span,
                   QueryType *type) {
    // What ends with the tape is inside.
    uint64_t from = selection->window.from.time,
             to = selection->window.to.time + (selection->window.to.time == end);
    const QueryFilter *filter = selection->filter;
    uint64_t start = tape_span_start(span), at = selection->at.time;
    *type =
        (start >= from ? QUERY_ALLOCATED_INSIDE : 0) | (span->end < to ? QUERY_FREED_INSIDE : 0);
    return start < to && (start >= from || span->end > from) &&
           selection_has_owner(selection, span->stack, span->thread) &&
           query_range_holds(&filter->size, span->size) &&
           query_range_holds(&filter->lifetime, span->length / 1000) &&
           (!filter->types || filter->types >> *type & 1) &&
           (!filter->at || (start <= at && span->end >= at));
}

static void visit_chunk(void *context, const TapeSpan *spans, size_t count, uint64_t first) {
    const Walk *walk = context;
    for (size_t index = 0; index < count; index++) {
        QuerySpan selected = {.span = &spans[index], .number = first + index};
        if (spans_selects(walk->selection, walk->end, selected.span, &selected.type))
            walk->visit(walk->context, &selected);
    }
}

bool spans_walk(Tape *tape, const Selection *selection, const Progress *progress,
                SpanVisitor *visit, void *context) {
    const Window *window = &selection->window;
    Walk walk = {selection, tape_end(tape).time, visit, context};
    return tape_scan_spans(
        tape, &(TapeSpanScan){window->from.time, window->to.time, visit_chunk, &walk, *progress});
}

static double place_of(const Timeline *line, double time) {
    return (time - (double)line->start) / ((double)line->duration + 1) * (double)line->steps;
}

size_t spans_step(const Timeline *line, uint64_t time) {
    return (size_t)MAX_OF(MIN_OF(place_of(line, (double)time), (double)line->steps - 1), 0);
}

void spans_spread(const Timeline *line, TapeTable table, const TapeSpan *span, double *rates,
                  size_t stride) {
    // A sample stands for the time that led up to it.
    double length = MAX_OF((double)(table == TAPE_CPU ? span->size : span->length) / 1000, 1);
    double end = place_of(line, (double)span->end + 1),
           start = place_of(line, (double)span->end + 1 - length);
    double rate = (double)span->size / length * 1e6;
    end = MIN_OF(end, (double)line->steps);
    for (start = MAX_OF(start, 0); start < end;) {
        size_t step = (size_t)start;
        double next = MIN_OF((double)step + 1, end);
        rates[step * stride] += rate * (next - start);
        start = next;
    }
}

typedef struct {
    CellIndex index;
    TapeTable table;
    uint32_t stack_mask;
    const Timeline *line;
    double *rates;
} Pass;

static void count_span(void *context, const QuerySpan *selected) {
    Pass *pass = context;
    const TapeSpan *span = selected->span;
    CellKey key = {span->stack & pass->stack_mask, span->thread, selected->type,
                   pass->index.by_on_cpu ? span->detail / 1000 : span->size, span->length / 1000};
    uint64_t *of = cell_index_find(&pass->index, key)->figures.of;
    of[QUERY_COUNT]++;
    of[QUERY_SIZE] += span->size;
    if (pass->table != TAPE_BLOCKED)
        of[QUERY_LATENCY] += span->length;
    if (pass->line->steps > 0)
        spans_spread(pass->line, pass->table, span, pass->rates, 1);
}

static void draw(Timeline *line, const double *rates) {
    line->peak_time = line->start;
    for (size_t step = 0; step < line->steps; step++) {
        line->highest[step] = (uint64_t)MIN_OF(rates[step] + 0.5, 0x1p62);
        if (line->highest[step] > line->peak) {
            line->peak = line->highest[step];
            line->peak_time = step ? timeline_end_of_step(line, step - 1) : line->start;
        }
    }
}

bool spans_tally(Tally *tally, Tape *tape, const Query *query, const Selection *selection) {
    const Window *window = &selection->window;
    *tally = (Tally){.window = *window, .peak = window->from};
    timeline_init(&tally->heap, window->from.time, window->to.time, query->timeline_steps);
    Pass pass = {.table = query->filter.table,
                 .stack_mask = query->ignores_stacks ? 0 : UINT32_MAX,
                 .line = &tally->heap,
                 .rates = memory_zeroed(query->timeline_steps + 1, sizeof *pass.rates)};
    cell_index_init(&pass.index, &tally->cells, &query->keys, tape_catalog(tape)->stacks.count);
    bool sound = spans_walk(tape, selection, &query->progress, count_span, &pass);
    draw(&tally->heap, pass.rates);
    tally_sum(tally);
    cell_index_free(&pass.index);
    free(pass.rates);
    return sound;
}
