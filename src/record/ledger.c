#include "record/ledger.h"

#include "base/units.h"

enum {
    MOST_LEFTOVERS = 1 << 20
};

typedef struct {
    Collector *collector;
    TapeTable table;
    uint32_t actor;
} Ending;

static void free_block(void *context, const CensusBlock *block) {
    const Ending *ending = context;
    ledger_end(ending->collector, ending->collector->history, ending->table, block, TAPE_FREE,
               ending->actor);
}

void ledger_free_all(Collector *collector, LiveTable *blocks, uint32_t actor) {
    live_table_drain(blocks, free_block, &(Ending){collector, TAPE_HEAP, actor});
}

// A leftover's note counts the releases, up to its own.
static void release_block(void *context, const CensusBlock *block) {
    const Ending *ending = context;
    Collector *collector = ending->collector;
    ledger_end(collector, collector->history, ending->table, block, TAPE_RELEASE, block->thread);
    if (collector->history)
        return;
    Ledger *ledger = &collector->ledgers[ending->table];
    CensusBlock leftover = *block;
    leftover.note = collector->release_times.count;
    if (ledger->leftovers.count < MOST_LEFTOVERS)
        census_add(&ledger->leftovers, &leftover);
    else
        collector->lost_leftovers++;
}

void ledger_release(Collector *collector, Process *process) {
    if (!collector->history)
        ARRAY_PUSH(collector->release_times, collector->clock.time);
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++)
        processes_drain_blocks(process, table, release_block, &(Ending){collector, table, 0});
    annotations_forget_process(process);
}

void ledger_end_round(Collector *collector) {
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++) {
        Ledger *ledger = &collector->ledgers[table];
        TapeLevel *level = &ledger->level;
        TapeSum sum = ledger->of_ended;
        for (size_t index = 0; index < collector->running.count; index++) {
            sum.count += collector->running.items[index]->allocated[table].count;
            sum.bytes += collector->running.items[index]->allocated[table].bytes;
        }
        level->time = collector->clock.time;
        level->live = ledger->live;
        level->count = sum.count;
        level->bytes = sum.bytes;
        if (ledger->round_highest > level->highest) {
            level->highest = ledger->round_highest;
            level->highest_time = ledger->round_highest_time;
        }
        ledger->peak = MAX_OF(ledger->peak, ledger->round_highest);
        ledger->recent_highest = ledger->round_highest;
        ledger->round_highest = ledger->live;
        ledger->round_highest_time = level->time;
    }
}

void ledger_write_levels(Collector *collector) {
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++) {
        Ledger *ledger = &collector->ledgers[table];
        TapeLevel *level = &ledger->level;
        if (level->count != ledger->written.count || level->live != ledger->written.live)
            tape_writer_level(collector->writer, table, level);
        ledger->written = *level;
        level->highest = level->live;
        level->highest_time = level->time;
    }
}

typedef ARRAY_OF(CensusBlock) Blocks;

// Blocks come in order of their births. Each leftover waits here for the time of its release.
typedef struct {
    Collector *collector;
    TapeTable table;
    Blocks *waiting; // by release
    size_t releases_done;
} Survivors;

static void write_releases(Survivors *survivors, uint64_t before) {
    const Collector *collector = survivors->collector;
    for (size_t *next = &survivors->releases_done;
         *next < collector->release_times.count && collector->release_times.items[*next] < before;
         ++*next) {
        Blocks *blocks = &survivors->waiting[*next];
        for (size_t index = 0; index < blocks->count; index++) {
            const CensusBlock *block = &blocks->items[index];
            tape_writer_free(collector->writer, survivors->table,
                             &(TapeEvent){block->note, block->size,
                                          collector->release_times.items[*next], block->stack,
                                          block->thread, block->thread, TAPE_RELEASE, false},
                             block->address);
        }
        free(blocks->items);
    }
}

static void write_survivor(void *context, const CensusBlock *block) {
    Survivors *survivors = context;
    write_releases(survivors, block->time);
    TapeEvent event = {
        .size = block->size, .time = block->time, .stack = block->stack, .thread = block->thread};
    CensusBlock numbered = *block;
    numbered.note = tape_writer_allocate(survivors->collector->writer, survivors->table, &event,
                                         block->address);
    if (block->note != 0)
        ARRAY_PUSH(survivors->waiting[block->note - 1], numbered);
}

void ledger_write_survivors(Collector *collector) {
    if (collector->lost_leftovers > 0)
        warnings_add(
            &collector->warnings,
            "%s blocks that processes left behind when they ended are not on this tape: "
            "--live keeps the first %s of those. The blocks alive at the end are all here.",
            units_count(collector->lost_leftovers).text, units_count(MOST_LEFTOVERS).text);
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++) {
        Census *census = &collector->ledgers[table].leftovers;
        for (size_t index = 0; index < collector->running.count; index++)
            processes_drain_blocks(collector->running.items[index], table, census_take, census);
        if (collector->last)
            processes_drain_blocks(collector->last, table, census_take, census);
        Survivors survivors = {collector, table,
                               memory_zeroed(collector->release_times.count, sizeof(Blocks)), 0};
        census_drain_in_order(census, write_survivor, &survivors);
        write_releases(&survivors, TAPE_NEVER);
        free(survivors.waiting);
    }
}

void ledger_free(Collector *collector) {
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++)
        census_free(&collector->ledgers[table].leftovers);
    free(collector->release_times.items);
}
