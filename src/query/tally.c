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

typedef struct {
    Moment moments[RECENT_SLOTS];
    uint64_t oldest, next; // positions in the ring
} Recent;

typedef struct {
    Tally *tally;
    const Selection *selection;
    uint32_t *cell_of_stack; // 1 + its index; NULL if threads are told apart
    Map cell_of_pair;        // the same, by stack and thread
    uint64_t peaks;          // how often the heap has reached a new height
    Recent recent;
} Pass;

static void recent_expire(Recent *recent, uint64_t now) {
    while (recent->oldest < recent->next &&
           now - recent->moments[recent->oldest % RECENT_SLOTS].time > QUERY_SHORT_LIFETIME)
        recent->oldest++;
}

static void recent_add(Recent *recent, const TapeEvent *event) {
    if (recent->next && recent->moments[(recent->next - 1) % RECENT_SLOTS].time == event->time)
        return;
    recent_expire(recent, event->time);
    recent->moments[recent->next++ % RECENT_SLOTS] = (Moment){event->time, event->block};
}

static bool recent_has(Recent *recent, const TapeEvent *event) {
    recent_expire(recent, event->time);
    return recent->oldest < recent->next &&
           event->block >= recent->moments[recent->oldest % RECENT_SLOTS].first_block;
}

static NEVER_INLINE uint32_t add_cell(Tally *tally, const TapeEvent *event) {
    ARRAY_PUSH(tally->cells, (TallyCell){.stack = event->stack, .thread = event->thread});
    return (uint32_t)tally->cells.count;
}

static TallyCell *cell_for(Pass *pass, const TapeEvent *event) {
    uint32_t number;
    if (pass->cell_of_stack) {
        number = pass->cell_of_stack[event->stack];
        if (UNLIKELY(number == 0))
            number = pass->cell_of_stack[event->stack] = add_cell(pass->tally, event);
    } else {
        uint64_t pair = (uint64_t)event->thread << 32 | event->stack;
        number = map_get(&pass->cell_of_pair, pair);
        if (UNLIKELY(number == 0)) {
            number = add_cell(pass->tally, event);
            map_set(&pass->cell_of_pair, pair, number);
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

static void count_event(Pass *pass, const TapeEvent *event) {
    TallyCell *cell = cell_for(pass, event);
    catch_up_with_peak(cell, pass->peaks);
    uint64_t *figures = cell->figures.of;
    Timeline *heap = &pass->tally->heap;
    if (event->kind == TAPE_ALLOCATE) {
        figures[QUERY_COUNT]++;
        figures[QUERY_SIZE] += event->size;
        figures[QUERY_IMPACT] += event->size;
        figures[QUERY_LEAKED] += event->size;
        figures[QUERY_LEAKED_COUNT]++;
        recent_add(&pass->recent, event);
        pass->peaks += timeline_set(heap, event->time, heap->level + event->size);
        return;
    }
    figures[QUERY_IMPACT] -= event->size;
    timeline_set(heap, event->time, heap->level - event->size);
    if (event->kind == TAPE_FREE) {
        figures[QUERY_LEAKED] -= event->size;
        figures[QUERY_LEAKED_COUNT]--;
        figures[QUERY_SHORT_LIVED] += recent_has(&pass->recent, event);
    }
}

static void count_batch(Pass *pass, const TapeBatch *batch) {
    for (size_t index = 0; index < batch->count; index++) {
        const TapeEvent *event = &batch->events[index];
        if (UNLIKELY(event->kind == TAPE_UNKNOWN_FREE))
            pass->tally->unknown_frees++;
        else if (selection_has(pass->selection, event))
            count_event(pass, event);
    }
}

void tally_run(Tally *tally, Tape *tape, const Query *query, const Selection *selection) {
    const TapeCatalog *catalog = tape_catalog(tape);
    *tally = (Tally){0};
    timeline_init(&tally->heap, catalog->duration, query->timeline_steps);
    Pass pass = {.tally = tally, .selection = selection};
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
        catch_up_with_peak(&tally->cells.items[index], pass.peaks);
        query_figures_add(&tally->total, &tally->cells.items[index].figures);
    }
    free(pass.cell_of_stack);
    map_free(&pass.cell_of_pair);
}

void tally_free(Tally *tally) {
    free(tally->cells.items);
    timeline_free(&tally->heap);
}
