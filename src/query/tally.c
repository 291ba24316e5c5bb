#include "query/tally.h"

// Blocks are numbered in order of time, so a block is young if its number is at least that of the
// first one allocated within the last QUERY_SHORT_LIFETIME. That takes no table of blocks: only the
// first number of each recent microsecond.
enum {
    RECENT_SLOTS = 1024
};
_Static_assert(RECENT_SLOTS > QUERY_SHORT_LIFETIME + 1, "a slot for each recent microsecond");

typedef struct {
    uint64_t time, first_block;
} Moment;

// A ring, which always holds the present moment.
typedef struct {
    Moment moments[RECENT_SLOTS];
    size_t oldest, newest;
} Recent;

typedef struct {
    Tally *tally;
    Selection selection;
    uint32_t *cell_of_stack; // 1 + its index; NULL if threads are told apart
    Map *cell_of_pair;       // the same, by stack and thread
    Recent *recent;
    uint64_t peaks; // how often the heap has reached a new height
    uint64_t now, next_block, first_young_block;
} Pass;

// Returns the number of the first block that is young at the new moment.
static uint64_t recent_add(Recent *recent, Moment moment) {
    recent->newest = (recent->newest + 1) % RECENT_SLOTS;
    recent->moments[recent->newest] = moment;
    while (moment.time - recent->moments[recent->oldest].time > QUERY_SHORT_LIFETIME)
        recent->oldest = (recent->oldest + 1) % RECENT_SLOTS;
    return recent->moments[recent->oldest].first_block;
}

static NEVER_INLINE uint32_t add_cell(Tally *tally, const TapeEvent *event) {
    ARRAY_PUSH(tally->cells, (TallyCell){.stack = event->stack, .thread = event->thread});
    return (uint32_t)tally->cells.count;
}

static ALWAYS_INLINE TallyCell *cell_for(Pass *pass, const TapeEvent *event) {
    uint32_t number;
    if (pass->cell_of_stack) {
        number = pass->cell_of_stack[event->stack];
        if (UNLIKELY(number == 0))
            number = pass->cell_of_stack[event->stack] = add_cell(pass->tally, event);
    } else {
        uint64_t pair = (uint64_t)event->thread << 32 | event->stack;
        number = map_get(pass->cell_of_pair, pair);
        if (UNLIKELY(number == 0)) {
            number = add_cell(pass->tally, event);
            map_set(pass->cell_of_pair, pair, number);
        }
    }
    return &pass->tally->cells.items[number - 1];
}

// A cell that has not changed since the latest peak still holds what it held then. Noting that
// just before its next change saves visiting every cell at every new peak.
static void catch_up_with_peak(TallyCell *cell, uint64_t peaks) {
    if (cell->peaks_seen != peaks) {
        cell->peaks_seen = peaks;
        cell->figures.of[QUERY_PEAK] = cell->figures.of[QUERY_IMPACT];
    }
}

// Until finish_cell, QUERY_LEAKED holds only the released bytes and QUERY_LEAKED_COUNT the frees,
// which saves work on every allocation and free.
static ALWAYS_INLINE void count_event(Pass *pass, Timeline *heap, const TapeEvent *event) {
    uint64_t time = event->time, size = event->size;
    if (time != pass->now) {
        pass->now = time;
        pass->first_young_block = recent_add(pass->recent, (Moment){time, pass->next_block});
        timeline_advance(heap, time);
    }
    TallyCell *cell = cell_for(pass, event);
    catch_up_with_peak(cell, pass->peaks);
    uint64_t *figures = cell->figures.of;
    if (event->kind == TAPE_ALLOCATE) {
        pass->next_block = event->block + 1;
        pass->peaks += timeline_set(heap, time, heap->level + size);
        figures[QUERY_COUNT]++;
        figures[QUERY_SIZE] += size;
        figures[QUERY_IMPACT] += size;
        return;
    }
    heap->level -= size;
    figures[QUERY_IMPACT] -= size;
    if (LIKELY(event->kind == TAPE_FREE)) {
        figures[QUERY_LEAKED_COUNT]++;
        figures[QUERY_SHORT_LIVED] += event->block >= pass->first_young_block;
    } else {
        figures[QUERY_LEAKED] += size;
    }
}

static void finish_cell(TallyCell *cell, uint64_t peaks) {
    catch_up_with_peak(cell, peaks);
    uint64_t *figures = cell->figures.of;
    figures[QUERY_LEAKED] += figures[QUERY_IMPACT];
    figures[QUERY_LEAKED_COUNT] = figures[QUERY_COUNT] - figures[QUERY_LEAKED_COUNT];
}

// Works on copies, which the compiler can keep in registers across the stores to cells.
static void count_batch(Pass *shared, const TapeBatch *batch) {
    Pass pass = *shared;
    Timeline heap = pass.tally->heap;
    for (const TapeEvent *event = batch->events, *end = event + batch->count; event < end;
         event++) {
        if (UNLIKELY(event->kind == TAPE_UNKNOWN_FREE))
            pass.tally->unknown_frees++;
        else if (selection_has(&pass.selection, event))
            count_event(&pass, &heap, event);
    }
    pass.tally->heap = heap;
    *shared = pass;
}

void tally_run(Tally *tally, Tape *tape, const Query *query, const Selection *selection) {
    const TapeCatalog *catalog = tape_catalog(tape);
    *tally = (Tally){0};
    timeline_init(&tally->heap, catalog->duration, query->timeline_steps);
    Recent recent = {0};
    Map cell_of_pair = {0};
    Pass pass = {
        .tally = tally, .selection = *selection, .cell_of_pair = &cell_of_pair, .recent = &recent};
    if (!query_has_key(&query->keys, QUERY_KEY_THREAD) &&
        !query_has_key(&query->keys, QUERY_KEY_PROCESS))
        pass.cell_of_stack = memory_zeroed(catalog->stacks.count, sizeof *pass.cell_of_stack);

    double start = selection_share_of_work(&query->filter);
    double step = (1 - start) / (double)(tape_batch_count(tape) + 1);
    TapeBatch batch;
    for (size_t index = 0; tape_read_batch(tape, index, &batch); index++) {
        count_batch(&pass, &batch);
        if (query->progress.report)
            query->progress.report(query->progress.context, start + step * (double)(index + 1));
    }

    timeline_finish(&tally->heap);
    for (size_t index = 0; index < tally->cells.count; index++) {
        finish_cell(&tally->cells.items[index], pass.peaks);
        query_figures_add(&tally->total, &tally->cells.items[index].figures);
    }
    free(pass.cell_of_stack);
    map_free(&cell_of_pair);
}

void tally_free(Tally *tally) {
    free(tally->cells.items);
    timeline_free(&tally->heap);
}
