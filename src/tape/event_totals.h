// The first three columns of event_layout.h, which let a question skip the events themselves.
#pragma once

#include "base/memory.h"
#include "tape/batch.h"
#include "tape/catalog.h"
#include "tape/chunk.h"
#include "tape/event_layout.h"

enum {
    TOTALS_MOST_CELLS = EVENTS_PER_CHUNK / EVENTS_PER_CELL,
    TOTALS_SLOT_BITS = 16,
    TOTALS_STRIDE = 40503, // the slots, divided by the golden ratio
    TOTALS_PROBE = 27145
};

// Sums the events of one chunk.
typedef struct {
    size_t cell_count, piece_count;
    bool overflowed;                       // there are too many cells; they count no longer
    uint16_t slots[1 << TOTALS_SLOT_BITS]; // by hash: the index of a cell
    TapeCell cells[1 + TOTALS_MOST_CELLS];
    TapePiece pieces[EVENTS_PER_CHUNK / EVENTS_PER_PIECE];
} EventTotals;

EventTotals *event_totals_new(void);

TapeCell *event_totals_find(EventTotals *totals, size_t slot, uint32_t stack, uint32_t thread);

static ALWAYS_INLINE TapeCell *event_totals_cell(EventTotals *totals, uint32_t stack,
                                                 uint32_t thread) {
    // Stacks that are busy together were mostly numbered together, and then share cache lines.
    size_t slot = (stack + thread * TOTALS_STRIDE) % COUNT_OF(totals->slots);
    // A vacant slot leads to a cell that is never used.
    TapeCell *cell = &totals->cells[totals->slots[slot]];
    if (LIKELY(cell->stack == stack && cell->thread == thread))
        return cell;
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
