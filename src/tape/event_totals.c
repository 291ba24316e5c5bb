#include "tape/event_totals.h"

#include <string.h>

EventTotals *event_totals_new(void) {
    EventTotals *totals = memory_zeroed(1, sizeof *totals);
    totals->cells[0].stack = totals->cells[0].thread = TAPE_NONE;
    return totals;
}

TapeCell *event_totals_find(EventTotals *totals, size_t slot, uint32_t stack, uint32_t thread) {
    if (totals->overflowed)
        return totals->cells;
    for (; totals->slots[slot] != 0; slot = (slot + TOTALS_PROBE) % COUNT_OF(totals->slots)) {
        TapeCell *cell = &totals->cells[totals->slots[slot]];
        if (cell->stack == stack && cell->thread == thread)
            return cell;
    }
    totals->overflowed = totals->cell_count == TOTALS_MOST_CELLS;
    if (totals->overflowed)
        return totals->cells;
    totals->slots[slot] = (uint16_t)++totals->cell_count;
    totals->cells[totals->cell_count] = (TapeCell){.stack = stack, .thread = thread};
    return &totals->cells[totals->cell_count];
}

static void put_all(Buffer *out, const uint64_t *values, size_t count) {
    uint8_t *next = buffer_reserve(out, count * VARINT_MAX_BYTES);
    for (size_t index = 0; index < count; index++)
        next = varint_write(next, values[index]);
    out->size = (size_t)(next - out->bytes);
}

static void write_pieces(const EventTotals *totals, TapeOutline *outline, Buffer *out) {
    uint64_t time = outline->from, level = outline->live_bytes;
    outline->longest_piece = 0;
    for (const TapePiece *piece = totals->pieces; piece < totals->pieces + totals->piece_count;
         piece++) {
        const uint64_t values[] = {piece->highest_time - time, piece->highest - level,
                                   piece->end_time - piece->highest_time,
                                   piece->highest - piece->end_level};
        put_all(out, values, COUNT_OF(values));
        outline->longest_piece = MAX_OF(outline->longest_piece, piece->end_time - time);
        time = piece->end_time;
        level = piece->end_level;
    }
}

bool event_pieces_decode(const Chunk *chunk, const TapeOutline *outline, TapePieces *pieces) {
    Cursor input = chunk_part(chunk, COLUMN_PIECES);
    TapePiece piece = {.end_time = outline->from, .end_level = outline->live_bytes};
    for (pieces->count = 0; cursor_left(&input) > 0;) {
        uint64_t rise_time = cursor_varint(&input), rise = cursor_varint(&input);
        uint64_t fall_time = cursor_varint(&input), fall = cursor_varint(&input);
        uint64_t room = outline->to - piece.end_time;
        if (input.failed || rise_time > room || fall_time > room - rise_time ||
            pieces->count == EVENTS_PER_CHUNK)
            return false;
        piece.highest_time = piece.end_time + rise_time;
        piece.highest = piece.end_level + rise;
        piece.end_time = piece.highest_time + fall_time;
        piece.end_level = piece.highest - fall;
        ARRAY_PUSH(*pieces, piece);
    }
    return true;
}

// Differences make the usual figures zero: most blocks are freed at once.
static void write_cells(const EventTotals *totals, Buffer *out) {
    uint64_t previous = 0;
    for (const TapeCell *cell = totals->cells + 1; cell <= totals->cells + totals->cell_count;
         cell++) {
        const uint64_t values[] = {zigzag_encode(cell->stack - previous),
                                   cell->thread,
                                   cell->allocated.count,
                                   cell->allocated.bytes,
                                   cell->allocated.count - cell->freed.count,
                                   cell->allocated.bytes - cell->freed.bytes,
                                   cell->freed.count - cell->brief,
                                   cell->old_freed.count,
                                   cell->old_freed.bytes,
                                   cell->old_brief,
                                   cell->released.count,
                                   cell->released.bytes};
        put_all(out, values, COUNT_OF(values));
        previous = cell->stack;
    }
}

static TapeSum read_sum(Cursor *input) {
    uint64_t count = cursor_varint(input);
    return (TapeSum){count, cursor_varint(input)};
}

bool event_cells_decode(const Chunk *chunk, const TapeCatalog *catalog, TapeCells *cells) {
    Cursor input = chunk_part(chunk, COLUMN_CELLS);
    uint64_t stack = 0;
    for (cells->count = 0; cursor_left(&input) > 0;) {
        stack += zigzag_decode(cursor_varint(&input));
        uint64_t thread = cursor_varint(&input);
        TapeCell cell = {.stack = (uint32_t)stack, .thread = (uint32_t)thread};
        cell.allocated = read_sum(&input);
        TapeSum left = read_sum(&input);
        cell.freed =
            (TapeSum){cell.allocated.count - left.count, cell.allocated.bytes - left.bytes};
        cell.brief = cell.freed.count - cursor_varint(&input);
        cell.old_freed = read_sum(&input);
        cell.old_brief = cursor_varint(&input);
        cell.released = read_sum(&input);
        if (input.failed || stack >= catalog->stacks.count || thread >= catalog->threads.count ||
            cells->count == EVENTS_PER_CHUNK)
            return false;
        ARRAY_PUSH(*cells, cell);
    }
    return true;
}

void event_totals_write(EventTotals *totals, TapeOutline outline, Chunk *chunk) {
    outline.has_cells =
        !totals->overflowed && totals->cell_count <= outline.event_count / EVENTS_PER_CELL;
    if (outline.has_cells) {
        write_pieces(totals, &outline, &chunk->parts[COLUMN_PIECES]);
        write_cells(totals, &chunk->parts[COLUMN_CELLS]);
    }
    const uint64_t values[] = {outline.first_event,   outline.event_count,   outline.first_block,
                               outline.block_count,   outline.live_bytes,    outline.peak_bytes,
                               outline.peak_events,   outline.old_start,     outline.old_limit,
                               outline.unknown_frees, outline.longest_piece, outline.has_cells};
    put_all(&chunk->parts[COLUMN_OUTLINE], values, COUNT_OF(values));
    memset(totals->slots, 0, sizeof totals->slots);
    totals->cell_count = totals->piece_count = 0;
    totals->overflowed = false;
}

bool event_outline_decode(const Chunk *chunk, TapeOutline *outline) {
    Cursor input = chunk_part(chunk, COLUMN_OUTLINE);
    *outline = (TapeOutline){.from = chunk->from, .to = chunk->to};
    uint64_t *const members[] = {
        &outline->first_event,   &outline->event_count,  &outline->first_block,
        &outline->block_count,   &outline->live_bytes,   &outline->peak_bytes,
        &outline->peak_events,   &outline->old_start,    &outline->old_limit,
        &outline->unknown_frees, &outline->longest_piece};
    for (size_t index = 0; index < COUNT_OF(members); index++)
        *members[index] = cursor_varint(&input);
    outline->has_cells = cursor_varint(&input) != 0;
    return !input.failed && outline->event_count > 0 && outline->event_count <= EVENTS_PER_CHUNK &&
           outline->block_count <= outline->event_count &&
           outline->peak_events <= outline->event_count &&
           outline->old_start <= outline->old_limit &&
           outline->old_limit <= outline->first_block + outline->block_count;
}
