#include "tape/event_encoding.h"

#include "base/memory.h"

#include <string.h>

// Columns have room for the worst case, so the hot path checks nothing. Only used pages count.
enum {
    MOST_BYTES_PER_EVENT = 2 * VARINT_MAX_BYTES + 1
};

_Static_assert(RECENT_SLOTS > TAPE_BRIEF_LIFETIME + 1, "a slot for each recent microsecond");

static void begin_piece(EventEncoder *encoder) {
    encoder->piece = (TapePiece){.highest_time = encoder->time, .highest = encoder->live_bytes};
}

static void end_piece(EventEncoder *encoder) {
    encoder->piece.end_time = encoder->time;
    encoder->piece.end_level = encoder->live_bytes;
    encoder->totals->pieces[encoder->totals->piece_count++] = encoder->piece;
    begin_piece(encoder);
}

void event_encoder_resume(EventEncoder *encoder, size_t limit) {
    if (encoder->count > 0)
        end_piece(encoder);
    encoder->pause = MIN_OF(encoder->count + EVENTS_PER_PIECE, limit);
}

static void begin_chunk(EventEncoder *encoder, uint64_t first_event) {
    encoder->count = encoder->pause = 0;
    encoder->outline = (TapeOutline){.from = encoder->time,
                                     .first_event = first_event,
                                     .first_block = encoder->next_block,
                                     .live_bytes = encoder->live_bytes,
                                     .peak_bytes = encoder->live_bytes,
                                     .old_start = UINT64_MAX};
    memcpy(encoder->next, encoder->start, sizeof encoder->next);
}

void event_encoder_init(EventEncoder *encoder) {
    encoder->totals = event_totals_new();
    for (size_t column = COLUMN_OLD_BLOCKS; column < COLUMN_COUNT; column++)
        encoder->start[column] = memory_resize(NULL, EVENTS_PER_CHUNK, MOST_BYTES_PER_EVENT);
    begin_chunk(encoder, 0);
}

void event_encoder_free(EventEncoder *encoder) {
    free(encoder->totals);
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        free(encoder->start[column]);
}

static void end_run(EventEncoder *encoder) {
    const EventModel *model = &encoder->model;
    uint64_t length = encoder->count - model->run_start;
    if (length == 0)
        return;
    if (length <= RUN_MAX && model->run_delay <= DELAY_MAX) {
        *encoder->next[COLUMN_TIMES]++ = (uint8_t)(model->run_delay << RUN_BITS | length);
        return;
    }
    encoder_put(encoder, COLUMN_TIMES, 0);
    encoder_put(encoder, COLUMN_TIMES, model->run_delay);
    encoder_put(encoder, COLUMN_TIMES, length);
}

void encoder_advance_time(EventEncoder *encoder, uint64_t time) {
    end_run(encoder);
    encoder->model.run_delay = time - encoder->time;
    encoder->model.run_start = encoder->count;
    encoder->time = time;
    RecentBlocks *recent = &encoder->recent;
    recent->newest = (recent->newest + 1) % RECENT_SLOTS;
    recent->moments[recent->newest].time = time;
    recent->moments[recent->newest].first_block = encoder->next_block;
    while (time - recent->moments[recent->oldest].time > TAPE_BRIEF_LIFETIME)
        recent->oldest = (recent->oldest + 1) % RECENT_SLOTS;
    encoder->first_brief_block = recent->moments[recent->oldest].first_block;
}

void event_encode_unknown_free(EventEncoder *encoder, uint64_t time, uint32_t actor) {
    encoder_begin_event(encoder, time, actor);
    encoder_put_operation(encoder, TAG_OTHER, OPERATION_UNKNOWN_FREE);
    encoder->outline.unknown_frees++;
}

Chunk *event_encoder_take(EventEncoder *encoder) {
    if (encoder->count == 0)
        return NULL;
    end_run(encoder);
    end_piece(encoder);
    TapeOutline outline = encoder->outline;
    outline.to = encoder->time;
    outline.event_count = encoder->count;
    outline.block_count = encoder->next_block - outline.first_block;
    outline.old_start = MIN_OF(outline.old_start, outline.old_limit);
    Chunk *chunk = chunk_new(CHUNK_EVENTS, outline.from, outline.to);
    event_totals_write(encoder->totals, outline, chunk);
    for (size_t column = COLUMN_OLD_BLOCKS; column < COLUMN_COUNT; column++)
        buffer_put(&chunk->parts[column], encoder->start[column],
                   (size_t)(encoder->next[column] - encoder->start[column]));
    memset(&encoder->model, 0, sizeof encoder->model);
    begin_chunk(encoder, outline.first_event + outline.event_count);
    return chunk;
}
