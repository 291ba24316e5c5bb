#include "query/blocks.h"

#include "query/spans.h"

typedef struct {
    uint64_t block, address, size, born;
    uint32_t stack, thread;
} Alive;

typedef struct {
    const Selection *selection;
    const QueryResult *result;
    BlockVisitor *visit;
    void *context;
    bool stopped;
    uint64_t position;
    Map places; // by block: its index in `alive`, plus 1
    ARRAY_OF(Alive) alive;
} Walk;

static void report(Walk *walk, const Alive *alive, const TapeEvent *end) {
    const Tally *tally = &walk->result->tally;
    uint64_t position = end ? walk->position : TAPE_NEVER;
    if (position < tally->window.from.event || walk->stopped)
        return;
    QueryBlock block = {
        .block = alive->block,
        .address = alive->address,
        .size = alive->size,
        .copies = walk->selection->copies[alive->thread],
        .stack = alive->stack,
        .thread = alive->thread,
        .born = alive->born,
        .ended = end ? end->time : TAPE_NEVER,
        .lifetime = (end ? end->time : walk->result->catalog->duration) - alive->born,
        .freed_by = end && end->kind == TAPE_FREE ? end->actor : TAPE_NONE,
        .type = (alive->block >= tally->window.from.block ? QUERY_ALLOCATED_INSIDE : 0) |
                (position < tally->window.to.event ? QUERY_FREED_INSIDE : 0),
        .at_peak = alive->block < tally->peak.block && position >= tally->peak.event};
    walk->stopped = !walk->visit(walk->context, &block);
}

static void end_block(Walk *walk, const TapeEvent *event) {
    uint32_t number = map_get(&walk->places, event->block);
    if (number == 0 || !walk->alive.items)
        return;
    Alive *place = &walk->alive.items[number - 1];
    report(walk, place, event);
    *place = walk->alive.items[--walk->alive.count];
    map_set(&walk->places, place->block, number);
    map_remove(&walk->places, event->block);
}

static void take_event(void *context, const TapeEvent *event, uint64_t address) {
    Walk *walk = context;
    bool wanted = event->kind != TAPE_UNKNOWN_FREE && !walk->stopped &&
                  event->block < walk->selection->window.to.block &&
                  selection_has(walk->selection, event);
    if (wanted && event->kind == TAPE_ALLOCATE) {
        ARRAY_PUSH(walk->alive, (Alive){event->block, address, event->size, event->time,
                                        event->stack, event->thread});
        map_set(&walk->places, event->block, (uint32_t)walk->alive.count);
    } else if (wanted) {
        end_block(walk, event);
    }
    walk->position++;
}

static void take_span(void *context, const QuerySpan *selected) {
    Walk *walk = context;
    const TapeSpan *span = selected->span;
    QueryBlock block = {.block = selected->number,
                        .size = span->size,
                        .copies = 1,
                        .stack = span->stack,
                        .thread = span->thread,
                        .born = tape_span_start(span),
                        .ended = span->end,
                        .lifetime = span->length / 1000,
                        .freed_by = span->thread,
                        .type = selected->type,
                        .is_span = true,
                        .length = span->length,
                        .detail = span->detail};
    walk->stopped = walk->stopped || !walk->visit(walk->context, &block);
}

void blocks_walk(Tape *tape, const Query *query, const QueryResult *result, BlockVisitor *visit,
                 void *context) {
    Walk walk = {
        .selection = &result->selection, .result = result, .visit = visit, .context = context};
    if (tape_table_has_spans(result->table))
        spans_walk(tape, walk.selection, &query->progress, take_span, &walk);
    else
        tape_replay_addresses(tape, take_event, &walk, &query->progress);
    for (size_t index = 0; index < walk.alive.count; index++)
        report(&walk, &walk.alive.items[index], NULL);
    map_free(&walk.places);
    free(walk.alive.items);
}

QueryFigures blocks_figures(const QueryBlock *block) {
    if (block->is_span)
        return (QueryFigures){
            {[QUERY_COUNT] = 1, [QUERY_SIZE] = block->size, [QUERY_LATENCY] = block->length}};
    bool freed = block->freed_by != TAPE_NONE;
    return (QueryFigures){{
        [QUERY_COUNT] = block->copies,
        [QUERY_SIZE] = block->size,
        [QUERY_IMPACT] = block->type == QUERY_AIFO   ? block->size
                         : block->type == QUERY_AOFI ? 0 - block->size
                                                     : 0,
        [QUERY_PEAK] = block->at_peak ? block->size : 0,
        [QUERY_LEAKED] = freed ? 0 : block->size,
        [QUERY_LEAKED_COUNT] = freed ? 0 : block->copies,
        [QUERY_SHORT_LIVED] = freed && block->lifetime <= TAPE_BRIEF_LIFETIME ? block->copies : 0,
    }};
}

typedef struct {
    uint64_t rank;
    QueryBlock block;
} Ranked;

// The best `room` blocks that come after `last`. The worst of them is at the top of the heap.
typedef struct {
    const Query *query;
    ARRAY_OF(Ranked) heap;
    size_t room;
    bool has_last;
    Ranked last;
    CellIndex *cells; // if set, a block must belong to one of its first `cell_count`
    size_t cell_count;
} Contest;

static uint64_t rank_of(const Query *query, const QueryBlock *block) {
    if (query->order != QUERY_BY_COLUMN && block->is_span)
        return query->order == QUERY_BY_LIFETIME ? block->length : ~block->born;
    if (query->order != QUERY_BY_COLUMN)
        return query->order == QUERY_BY_LIFETIME ? block->lifetime : ~block->block;
    return blocks_figures(block).of[query->sort] ^ (uint64_t)(query->sort == QUERY_IMPACT) << 63;
}

static bool comes_before(const Ranked *one, const Ranked *other) {
    if (one->rank != other->rank)
        return one->rank > other->rank;
    return one->block.size != other->block.size ? one->block.size > other->block.size
                                                : one->block.block < other->block.block;
}

static void sink(Ranked *heap, size_t count, size_t place, Ranked entry) {
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && comes_before(&heap[child], &heap[child + 1]);
        if (!comes_before(&entry, &heap[child]))
            break;
        heap[place] = heap[child];
    }
    heap[place] = entry;
}

static bool is_admitted(const Contest *contest, const QueryBlock *block) {
    if (!contest->cells)
        return true;
    CellKey key = {block->stack, block->thread, block->type,
                   contest->cells->by_on_cpu ? block->detail / 1000 : block->size / block->copies,
                   block->lifetime};
    const TallyCell *cell = cell_index_find(contest->cells, key);
    return cell < contest->cells->cells->items + contest->cell_count;
}

static bool compete(void *context, const QueryBlock *block) {
    Contest *contest = context;
    if (!is_admitted(contest, block))
        return true;
    Ranked entry = {rank_of(contest->query, block), *block};
    if (contest->has_last && !comes_before(&contest->last, &entry))
        return true;
    if (contest->heap.count == contest->room) {
        if (comes_before(&entry, &contest->heap.items[0]))
            sink(contest->heap.items, contest->room, 0, entry);
        return true;
    }
    ARRAY_PUSH(contest->heap, entry);
    Ranked *heap = contest->heap.items;
    size_t place = contest->heap.count - 1;
    for (; place > 0 && comes_before(&heap[(place - 1) / 2], &entry); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = entry;
    return true;
}

static void sort_heap(Ranked *heap, size_t count) {
    while (count-- > 1) {
        Ranked entry = heap[count];
        heap[count] = heap[0];
        sink(heap, count, 0, entry);
    }
}

static void hold_contest(Tape *tape, Contest contest, const QueryResult *result, size_t top,
                         BlockVisitor *visit, void *context) {
    top = (size_t)MIN_OF(top, result->tally.total.of[QUERY_COUNT]);
    for (bool goes_on = true; goes_on && top > 0; top -= contest.room) {
        contest.room = MIN_OF(top, BLOCKS_SORTED_AT_ONCE);
        contest.heap.count = 0;
        blocks_walk(tape, contest.query, result, compete, &contest);
        sort_heap(contest.heap.items, contest.heap.count);
        for (size_t index = 0; goes_on && index < contest.heap.count; index++) {
            contest.last = contest.heap.items[index];
            goes_on = visit(context, &contest.last.block);
        }
        contest.has_last = true;
        goes_on &= contest.heap.count == contest.room;
    }
    free(contest.heap.items);
}

void blocks_walk_sorted(Tape *tape, const Query *query, const QueryResult *result, size_t top,
                        BlockVisitor *visit, void *context) {
    hold_contest(tape, (Contest){.query = query}, result, top, visit, context);
}

void blocks_walk_cells(Tape *tape, const Query *query, const QueryResult *result,
                       const uint32_t *cells, size_t cell_count, size_t top, BlockVisitor *visit,
                       void *context) {
    size_t stack_count = result->catalog->stacks.count;
    QueryResult narrow = *result; // so that the walk keeps no blocks of other stacks
    narrow.selection.stacks = memory_zeroed(stack_count, sizeof(bool));
    TallyCells wanted = {0};
    CellIndex index;
    cell_index_init(&index, &wanted, &query->keys, stack_count);
    for (size_t number = 0; number < cell_count; number++) {
        const TallyCell *cell = &result->tally.cells.items[cells[number]];
        narrow.selection.stacks[cell->stack] = true;
        cell_index_find(&index, cell_key_of(cell));
    }
    Contest contest = {.query = query, .cells = &index, .cell_count = wanted.count};
    hold_contest(tape, contest, &narrow, top, visit, context);
    cell_index_free(&index);
    free(wanted.items);
    free(narrow.selection.stacks);
}
