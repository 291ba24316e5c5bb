// Books each block's start and end: in the totals, and on the tape unless it keeps no history.
// `history` repeats the collector's, as a constant where that counts. A block's note is its number
// on the tape, plus 1.
#pragma once

#include "record/state.h"

static ALWAYS_INLINE uint64_t ledger_next_note(const Collector *collector, bool history,
                                               TapeTable table) {
    return history ? 1 + collector->ledgers[table].events.encoder->next_block : 0;
}

// Sets the block's note.
static ALWAYS_INLINE void ledger_allocate(Collector *collector, bool history, TapeTable table,
                                          Process *process, CensusBlock *block, uint32_t copies) {
    if (history) {
        TapeEvent event = {.size = block->size,
                           .time = block->time,
                           .stack = block->stack,
                           .thread = block->thread};
        block->note =
            1 + event_encode_allocation(tape_events_with_room(collector->ledgers[table].events),
                                        &event, block->address);
    }
    process->allocated[table].count += copies;
    process->allocated[table].bytes += block->size;
    Ledger *ledger = &collector->ledgers[table];
    ledger->live += block->size;
    if (ledger->live > ledger->round_highest) {
        ledger->round_highest = ledger->live;
        ledger->round_highest_time = block->time;
    }
}

static ALWAYS_INLINE void ledger_end(Collector *collector, bool history, TapeTable table,
                                     const CensusBlock *block, TapeEventKind kind, uint32_t actor) {
    collector->ledgers[table].live -= block->size;
    if (!history)
        return;
    TapeEvent event = {block->note - 1,
                       block->size,
                       collector->clock.time,
                       block->stack,
                       block->thread,
                       actor,
                       kind,
                       false};
    event_encode_free(tape_events_with_room(collector->ledgers[table].events), &event,
                      block->address);
    if (UNLIKELY(collector->options->ring_size != 0))
        tape_writer_note_birth(collector->writer, table, event.block, block->address, block->time);
}

// Frees the table, and its blocks as by `actor`.
void ledger_free_all(Collector *collector, LiveTable *blocks, uint32_t actor);
// Ends all blocks of a process that has ended.
void ledger_release(Collector *collector, Process *process);

// Sums up a round, for `level` and `peak`.
void ledger_end_round(Collector *collector);
// For a tape without history: writes each table's level.
void ledger_write_levels(Collector *collector);
// For such a tape, at its end: writes the blocks that are still alive, or were never freed.
void ledger_write_survivors(Collector *collector);
void ledger_free(Collector *collector);
