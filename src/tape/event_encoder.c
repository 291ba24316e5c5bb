#include "tape/event_encoder.h"

#include "base/memory.h"

#include <string.h>

// Columns have room for the worst case, so the hot path checks nothing. Only used pages count.
enum {
    MOST_BYTES_PER_EVENT = 2 * VARINT_MAX_BYTES + 1
};

void event_encoder_init(EventEncoder *encoder) {
    memset(encoder, 0, sizeof *encoder);
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        encoder->next[column] = encoder->start[column] = memory_resize(
            NULL, column == COLUMN_SUMMARY ? 8 : EVENTS_PER_CHUNK, MOST_BYTES_PER_EVENT);
}

void event_encoder_free(EventEncoder *encoder) {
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

static ALWAYS_INLINE void begin_event(EventEncoder *encoder, uint64_t time, uint32_t actor) {
    EventModel *model = &encoder->model;
    if (time > encoder->time) {
        end_run(encoder);
        model->run_delay = time - encoder->time;
        model->run_length = 0;
        encoder->time = time;
    }
    model->run_length++;
    encoder->count++;
    if (UNLIKELY(actor != model->actor)) {
        model->actor = actor;
        put_operation(encoder, TAG_OTHER, OPERATION_SWITCH);
        put(encoder, COLUMN_THREADS, actor);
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
    encoder->live_bytes += size;
    if (encoder->live_bytes > model->peak_bytes) {
        model->peak_bytes = encoder->live_bytes;
        model->peak_events = encoder->count;
    }
    return encoder->next_block++;
}

static void put_old_block(EventEncoder *encoder, const TapeEvent *event) {
    EventModel *model = &encoder->model;
    put(encoder, COLUMN_OLD_BLOCKS, zigzag_encode(event->block - model->old_block));
    model->old_block = event->block;
    uint64_t *last_size = &model->sizes[event->stack % SIZE_SLOTS];
    unsigned flags = (event->size != *last_size ? OWNER_SIZE : 0) |
                     (event->thread != model->old_thread ? OWNER_THREAD : 0);
    put(encoder, COLUMN_OLD_OWNERS, (uint64_t)event->stack << OWNER_BITS | flags);
    if (flags & OWNER_THREAD)
        put(encoder, COLUMN_OLD_OWNERS, event->thread);
    if (flags & OWNER_SIZE)
        put(encoder, COLUMN_OLD_OWNERS, event->size);
    model->old_thread = event->thread;
    *last_size = event->size;
}

void event_encode_free(EventEncoder *encoder, const TapeEvent *event, uint64_t address) {
    begin_event(encoder, event->time, event->actor);
    if (event->kind == TAPE_FREE && event->block >= encoder->first_block) {
        put_operation(encoder, TAG_FREE, encoder->next_block - 1 - event->block);
    } else {
        put_operation(encoder, TAG_OTHER,
                      event->kind == TAPE_FREE ? OPERATION_FREE_OLD : OPERATION_RELEASE);
        put_old_block(encoder, event);
    }
    if (event->kind == TAPE_FREE)
        address_note_free(&encoder->model.addresses, event->actor, address, event->size);
    encoder->live_bytes -= event->size;
}

void event_encode_unknown_free(EventEncoder *encoder, uint64_t time, uint32_t actor) {
    begin_event(encoder, time, actor);
    put_operation(encoder, TAG_OTHER, OPERATION_UNKNOWN_FREE);
}

Chunk *event_encoder_take(EventEncoder *encoder) {
    if (encoder->count == 0)
        return NULL;
    end_run(encoder);
    const uint64_t summary[] = {
        encoder->first_event,      encoder->count,
        encoder->first_block,      encoder->next_block - encoder->first_block,
        encoder->first_live_bytes, encoder->model.peak_bytes,
        encoder->model.peak_events};
    for (size_t index = 0; index < COUNT_OF(summary); index++)
        put(encoder, COLUMN_SUMMARY, summary[index]);
    Chunk *chunk = chunk_new(CHUNK_EVENTS, encoder->first_time, encoder->time);
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        buffer_put(&chunk->parts[column], encoder->start[column],
                   (size_t)(encoder->next[column] - encoder->start[column]));
        encoder->next[column] = encoder->start[column];
    }
    encoder->first_time = encoder->time;
    encoder->first_event += encoder->count;
    encoder->first_block = encoder->next_block;
    encoder->first_live_bytes = encoder->live_bytes;
    encoder->count = 0;
    memset(&encoder->model, 0, sizeof encoder->model);
    encoder->model.peak_bytes = encoder->live_bytes;
    return chunk;
}
