#include "tape/event_encoder.h"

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

static void begin_chunk(EventEncoder *encoder, uint64_t first_event) {
    encoder->count = 0;
    encoder->outline = (TapeOutline){.from = encoder->time,
                                     .first_event = first_event,
                                     .first_block = encoder->next_block,
                                     .live_bytes = encoder->live_bytes,
                                     .peak_bytes = encoder->live_bytes,
                                     .old_start = UINT64_MAX};
    memcpy(encoder->next, encoder->start, sizeof encoder->next);
}

void event_encoder_init(EventEncoder *encoder) {
    encoder->totals = memory_zeroed(1, sizeof *encoder->totals);
    for (size_t column = COLUMN_OLD_BLOCKS; column < COLUMN_COUNT; column++)
        encoder->start[column] = memory_resize(NULL, EVENTS_PER_CHUNK, MOST_BYTES_PER_EVENT);
    begin_chunk(encoder, 0);
}

void event_encoder_free(EventEncoder *encoder) {
    free(encoder->totals);
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        free(encoder->start[column]);
}

static ALWAYS_INLINE void put(EventEncoder *encoder, size_t column, uint64_t value) {
    encoder->next[column] = varint_write(encoder->next[column], value);
}

static ALWAYS_INLINE void put_operation(EventEncoder *encoder, unsigned tag, uint64_t value) {
    put(encoder, COLUMN_OPERATIONS, value << TAG_BITS | tag);
}

static void end_run(EventEncoder *encoder) {
    const EventModel *model = &encoder->model;
    if (model->run_length == 0)
        return;
    if (model->run_length <= RUN_MAX && model->run_delay <= DELAY_MAX) {
        *encoder->next[COLUMN_TIMES]++ =
            (uint8_t)(model->run_delay << RUN_BITS | model->run_length);
        return;
    }
    put(encoder, COLUMN_TIMES, 0);
    put(encoder, COLUMN_TIMES, model->run_delay);
    put(encoder, COLUMN_TIMES, model->run_length);
}

static void advance_time(EventEncoder *encoder, uint64_t time) {
    end_run(encoder);
    encoder->model.run_delay = time - encoder->time;
    encoder->model.run_length = 0;
    encoder->time = time;
    RecentBlocks *recent = &encoder->recent;
    recent->newest = (recent->newest + 1) % RECENT_SLOTS;
    recent->moments[recent->newest].time = time;
    recent->moments[recent->newest].first_block = encoder->next_block;
    while (time - recent->moments[recent->oldest].time > TAPE_BRIEF_LIFETIME)
        recent->oldest = (recent->oldest + 1) % RECENT_SLOTS;
    encoder->first_brief_block = recent->moments[recent->oldest].first_block;
}

static ALWAYS_INLINE void begin_event(EventEncoder *encoder, uint64_t time, uint32_t actor) {
    EventModel *model = &encoder->model;
    if (UNLIKELY(encoder->count % EVENTS_PER_PIECE == 0 && encoder->count > 0))
        end_piece(encoder);
    if (time > encoder->time)
        advance_time(encoder, time);
    model->run_length++;
    encoder->count++;
    if (UNLIKELY(actor != model->actor)) {
        model->actor = actor;
        put_operation(encoder, TAG_OTHER, OPERATION_SWITCH);
        put(encoder, COLUMN_THREADS, actor);
    }
}

static ALWAYS_INLINE void note_height(EventEncoder *encoder) {
    encoder->piece.highest = encoder->live_bytes;
    encoder->piece.highest_time = encoder->time;
    if (encoder->live_bytes > encoder->outline.peak_bytes) {
        encoder->outline.peak_bytes = encoder->live_bytes;
        encoder->outline.peak_events = encoder->count;
    }
}

uint64_t event_encode_allocation(EventEncoder *encoder, const TapeEvent *event, uint64_t address) {
    EventModel *model = &encoder->model;
    uint64_t size = event->size;
    uint32_t stack = event->stack, thread = event->thread;
    begin_event(encoder, event->time, thread);
    uint64_t *last_size = &model->sizes[stack % SIZE_SLOTS];
    if (stack > model->highest_stack) {
        put_operation(encoder, TAG_OTHER,
                      (uint64_t)(stack - model->highest_stack - 1) + OPERATION_NEW_STACK);
        put(encoder, COLUMN_SIZES, size);
        model->highest_stack = stack;
    } else if (size == *last_size) {
        put_operation(encoder, TAG_ALLOCATE_AGAIN, stack);
    } else {
        put_operation(encoder, TAG_ALLOCATE, stack);
        put(encoder, COLUMN_SIZES, size);
    }
    *last_size = size;
    encoder->next[COLUMN_ADDRESSES] =
        address_write(&model->addresses, thread, address, size, encoder->next[COLUMN_ADDRESSES]);
    TapeCell *cell = event_totals_cell(encoder->totals, stack, thread);
    cell->allocated.count++;
    cell->allocated.bytes += size;
    encoder->live_bytes += size;
    if (encoder->live_bytes > encoder->piece.highest)
        note_height(encoder);
    return encoder->next_block++;
}

static void put_old_end(EventEncoder *encoder, const TapeEvent *event, bool brief) {
    EventModel *model = &encoder->model;
    put_operation(encoder, TAG_OTHER, OPERATION_OLD);
    put(encoder, COLUMN_OLD_BLOCKS, zigzag_encode(event->block - model->old_block));
    model->old_block = event->block;
    uint64_t *last_size = &model->old_sizes[event->stack % SIZE_SLOTS];
    unsigned flags = (event->size != *last_size ? OWNER_SIZE : 0) |
                     (event->thread != model->old_thread ? OWNER_THREAD : 0) |
                     (brief ? OWNER_BRIEF : 0) | (event->kind == TAPE_RELEASE ? OWNER_RELEASED : 0);
    put(encoder, COLUMN_OLD_OWNERS, (uint64_t)event->stack << OWNER_BITS | flags);
    if (flags & OWNER_THREAD)
        put(encoder, COLUMN_OLD_OWNERS, event->thread);
    if (flags & OWNER_SIZE)
        put(encoder, COLUMN_OLD_OWNERS, event->size);
    model->old_thread = event->thread;
    *last_size = event->size;
    encoder->outline.old_start = MIN_OF(encoder->outline.old_start, event->block);
    encoder->outline.old_limit = MAX_OF(encoder->outline.old_limit, event->block + 1);
}

void event_encode_free(EventEncoder *encoder, const TapeEvent *event, uint64_t address) {
    begin_event(encoder, event->time, event->actor);
    TapeCell *cell = event_totals_cell(encoder->totals, event->stack, event->thread);
    bool freed = event->kind == TAPE_FREE;
    bool brief = freed && event->block >= encoder->first_brief_block;
    TapeSum *sum = &cell->freed;
    if (freed && event->block >= encoder->outline.first_block) {
        put_operation(encoder, TAG_FREE, encoder->next_block - 1 - event->block);
        cell->brief += brief;
    } else {
        put_old_end(encoder, event, brief);
        cell->old_brief += brief;
        sum = freed ? &cell->old_freed : &cell->released;
    }
    sum->count++;
    sum->bytes += event->size;
    if (freed)
        address_note_free(&encoder->model.addresses, event->actor, address, event->size);
    encoder->live_bytes -= event->size;
}

void event_encode_unknown_free(EventEncoder *encoder, uint64_t time, uint32_t actor) {
    begin_event(encoder, time, actor);
    put_operation(encoder, TAG_OTHER, OPERATION_UNKNOWN_FREE);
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
