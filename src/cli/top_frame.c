#include "cli/top_frame.h"

#include "query/diff.h"
#include "query/history.h"

const char *const top_column_names[TOP_COLUMNS] = {"growth", "rate", "size", "count"};

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static uint64_t mix_text(uint64_t hash, const char *text) {
    while (*text)
        hash = mix(hash, (uint8_t)*text++);
    return hash;
}

// Each snapshot numbers its stacks anew, and symbols may come late. Files and offsets last.
static uint64_t *identify_stacks(const TapeCatalog *catalog) {
    uint64_t *modules = memory_zeroed(catalog->modules.count, sizeof *modules);
    for (size_t index = 0; index < catalog->modules.count; index++)
        modules[index] = mix_text(1, catalog->modules.items[index].path);
    uint64_t *ids = memory_zeroed(catalog->stacks.count, sizeof *ids);
    for (uint32_t index = 1; index < catalog->stacks.count; index++) {
        const TapeStack *stack = &catalog->stacks.items[index];
        const TapeFrame *frame = &catalog->frames.items[stack->frame];
        uint64_t module = stack->frame < TAPE_FIRST_FRAME ? stack->frame + 1
                          : frame->module == TAPE_NONE    ? 0
                                                          : modules[frame->module];
        ids[index] = mix(mix(ids[stack->parent] + 1, module), frame->offset);
    }
    free(modules);
    return ids;
}

// A thread or process keeps its id when it is renamed.
static uint64_t identify_group(const QueryResult *result, const QueryRow *group, QueryKey key) {
    uint64_t id;
    if (query_owner_id(result->catalog, key, group->keys[key], &id))
        return id;
    char *text = grouping_key_text(&result->grouping, result->catalog, group, key);
    id = mix_text(1, text);
    free(text);
    return id;
}

static uint32_t largest_stack(const QueryResult *result, const QueryRow *group) {
    const TallyCell *cells = result->tally.cells.items, *largest = &cells[group->first_cell];
    for (uint32_t cell = group->first_cell; cell != TAPE_NONE;
         cell = result->grouping.next_cell[cell])
        if (cells[cell].figures.of[QUERY_SIZE] > largest->figures.of[QUERY_SIZE])
            largest = &cells[cell];
    return largest->stack;
}

static void list_rows(TopFrame *frame, QueryKey key) {
    const QueryResult *result = &frame->result;
    uint64_t *stacks = key == QUERY_KEY_STACK ? identify_stacks(result->catalog) : NULL;
    Map places = {0};
    ARRAY_RESERVE(frame->rows, result->grouping.rows.count + 1);
    for (size_t index = 0; index < result->grouping.rows.count; index++) {
        const QueryRow *group = &result->grouping.rows.items[index];
        uint64_t id = stacks ? stacks[group->keys[key]] : identify_group(result, group, key);
        if (map_get(&places, id) == 0) {
            ARRAY_PUSH(frame->rows,
                       (TopRow){.id = id, .group = group, .stack = largest_stack(result, group)});
            map_set(&places, id, (uint32_t)frame->rows.count);
        }
        TopRow *row = &frame->rows.items[map_get(&places, id) - 1];
        row->of[TOP_SIZE] += (int64_t)group->figures.of[QUERY_SIZE];
        row->of[TOP_COUNT] += (int64_t)group->figures.of[QUERY_COUNT];
    }
    frame->total[TOP_SIZE] = (int64_t)result->tally.total.of[QUERY_SIZE];
    frame->total[TOP_COUNT] = (int64_t)result->tally.total.of[QUERY_COUNT];
    map_free(&places);
    free(stacks);
}

// A snapshot cannot tell them by stack, so no filter applies on any tape.
static bool count_allocations(Tape *tape, TapeTable table, const char *moment,
                              HistoryTotals *totals, Error *error) {
    *totals = history_totals(tape_catalog(tape), table);
    if (tape_catalog_lacks_history(tape_catalog(tape)) || tape_table_has_spans(table))
        return true;
    Query query = {.filter = {.table = table, .to = (char *)moment}, .skip_growth = true};
    QueryResult result;
    if (!query_run(tape, &query, &result, error))
        return false;
    totals->allocations = result.tally.total.of[QUERY_COUNT];
    totals->bytes = result.tally.total.of[QUERY_SIZE];
    query_result_free(&result);
    return true;
}

static void trace_free(TopTrace *trace) {
    map_free(&trace->places);
    free(trace->sizes.items);
}

static void trace_set(TopTrace *trace, const TopFrame *frame, const HistoryTotals *totals) {
    trace_free(trace);
    *trace = (TopTrace){.time = frame->time,
                        .size = (uint64_t)frame->total[TOP_SIZE],
                        .allocations = totals->allocations,
                        .allocated_bytes = totals->bytes};
    for (size_t index = 0; index < frame->rows.count; index++) {
        ARRAY_PUSH(trace->sizes, (uint64_t)frame->rows.items[index].of[TOP_SIZE]);
        map_set(&trace->places, frame->rows.items[index].id, (uint32_t)index + 1);
    }
}

static uint64_t size_in(const TopTrace *trace, uint64_t id) {
    uint32_t place = map_get(&trace->places, id);
    return place ? trace->sizes.items[place - 1] : 0;
}

static int64_t per_second(uint64_t now, uint64_t before, uint64_t microseconds) {
    double rate = (double)(int64_t)(now - before) * 1e6 / (double)MAX_OF(microseconds, 1);
    rate = MAX_OF(MIN_OF(rate, 0x1p62), -0x1p62);
    return (int64_t)(rate + (rate < 0 ? -0.5 : 0.5));
}

static void set_changes(int64_t of[TOP_COLUMNS], uint64_t first, uint64_t previous, uint64_t span) {
    of[TOP_GROWTH] = (int64_t)((uint64_t)of[TOP_SIZE] - first);
    of[TOP_RATE] = per_second((uint64_t)of[TOP_SIZE], previous, span);
}

// A process that calls exec starts its totals anew.
static uint64_t rate_of_total(uint64_t now, uint64_t before, uint64_t span) {
    return (uint64_t)per_second(now, now < before ? 0 : before, span);
}

static void compare(TopFrame *frame, const HistoryTotals *totals, const TopPast *past) {
    const TopTrace *first = &past->first, *previous = &past->previous;
    uint64_t span = frame->time - previous->time;
    frame->has_changes = true;
    frame->first_time = first->time;
    for (TopRow *row = frame->rows.items; row < frame->rows.items + frame->rows.count; row++)
        set_changes(row->of, size_in(first, row->id), size_in(previous, row->id), span);
    set_changes(frame->total, first->size, previous->size, span);
    frame->allocation_rate = rate_of_total(totals->allocations, previous->allocations, span);
    frame->byte_rate = rate_of_total(totals->bytes, previous->allocated_bytes, span);
}

static TopFrame *frame_at(TopPast *past, Tape *tape, const Query *query, const char *moment,
                          Error *error) {
    Query census = *query;
    diff_choose_moment(&census.filter, (char *)moment, false);
    TopFrame *frame = memory_zeroed(1, sizeof *frame);
    HistoryTotals totals;
    if (!count_allocations(tape, query->filter.table, moment, &totals, error) ||
        !query_run(tape, &census, &frame->result, error)) {
        free(frame);
        return NULL;
    }
    frame->time = frame->result.tally.window.to.time;
    list_rows(frame, query->keys.items[0]);
    if (past->has_begun)
        compare(frame, &totals, past);
    else
        trace_set(&past->first, frame, &totals);
    trace_set(&past->previous, frame, &totals);
    past->has_begun = true;
    return frame;
}

bool top_past_add(TopPast *past, Tape *tape, const Query *query, const char *moment, Error *error) {
    TopFrame *frame = frame_at(past, tape, query, moment, error);
    bool added = frame != NULL;
    top_frame_free(frame);
    return added;
}

void top_past_free(TopPast *past) {
    trace_free(&past->first);
    trace_free(&past->previous);
}

TopFrame *top_frame_new(TopPast *past, Tape *tape, const Query *query, Error *error) {
    TopFrame *frame = frame_at(past, tape, query, "end", error);
    if (frame)
        frame->tape = tape;
    return frame;
}

void top_frame_free(TopFrame *frame) {
    if (!frame)
        return;
    query_result_free(&frame->result);
    tape_close(frame->tape);
    free(frame->rows.items);
    free(frame);
}

static int compare_rows(const void *left, const void *right) {
    const TopRow *one = left, *other = right;
    if (one->rank != other->rank)
        return one->rank > other->rank ? -1 : 1;
    if (one->of[TOP_SIZE] != other->of[TOP_SIZE])
        return one->of[TOP_SIZE] > other->of[TOP_SIZE] ? -1 : 1;
    return (one->id > other->id) - (one->id < other->id);
}

void top_frame_sort(TopFrame *frame, TopColumn column) {
    for (size_t index = 0; index < frame->rows.count; index++)
        frame->rows.items[index].rank = frame->rows.items[index].of[column];
    qsort(frame->rows.items, frame->rows.count, sizeof(TopRow), compare_rows);
}
