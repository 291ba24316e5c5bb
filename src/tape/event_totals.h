// The first three columns of event_layout.h, which let a question skip the events themselves.
#pragma once

#include "base/memory.h"
#include "tape/batch.h"
#include "tape/catalog.h"
#include "tape/chunk.h"
#include "tape/event_layout.h"

enum {
    TOTALS_MOST_CELLS = EVENTS_PER_CHUNK / EVENTS_PER_CELL,
    TOTALS_SLOT_BITS = 16
};

// Sums the events of one chunk. Zero is ready for use.
typedef struct {
    size_t cell_count, piece_count;
    bool overflowed; // there are too many cells; `cells[0]` takes all that follows
    uint16_t slots[1 << TOTALS_SLOT_BITS]; // by hash: the index of a cell, plus 1
    TapeCell cells[TOTALS_MOST_CELLS];
    TapePiece pieces[EVENTS_PER_CHUNK / EVENTS_PER_PIECE];
} EventTotals;

TapeCell *event_totals_find(EventTotals *totals, size_t slot, uint32_t stack, uint32_t thread);

static ALWAYS_INLINE TapeCell *event_totals_cell(EventTotals *totals, uint32_t stack,
                                                 uint32_t thread) {
    if (totals->overflowed)
        return totals->cells;
    size_t slot = (stack * 0x9e3779b1U + thread * 0x85ebca6bU) >> (32 - TOTALS_SLOT_BITS);
    size_t number = totals->slots[slot];
    if (LIKELY(number != 0 && totals->cells[number - 1].stack == stack &&
               totals->cells[number - 1].thread == thread))
        return &totals->cells[number - 1];
    return event_totals_find(totals, slot, stack, thread);
}

// Writes the three columns, and empties `totals`. Works out the outline's last two members itself.
void event_totals_write(EventTotals *totals, TapeOutline outline, Chunk *chunk);

typedef ARRAY_OF(TapeCell) TapeCells;
typedef ARRAY_OF(TapePiece) TapePieces;

// These return false if the column is malformed.
bool event_outline_decode(const Chunk *chunk, TapeOutline *outline);
bool event_pieces_decode(const Chunk *chunk, const TapeOutline *outline, TapePieces *pieces);
bool event_cells_decode(const Chunk *chunk, const TapeCatalog *catalog, TapeCells *cells);
