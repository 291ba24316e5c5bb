// The encoder's work for each event. It is inline for the collector, which spends most of its time
// here.
#pragma once

#include "tape/event_encoder.h"

void encoder_advance_time(EventEncoder *encoder, uint64_t time);

static ALWAYS_INLINE void encoder_put(EventEncoder *encoder, size_t column, uint64_t value) {
    encoder->next[column] = varint_write_evenly(encoder->next[column], value);
}

static ALWAYS_INLINE void encoder_put_operation(EventEncoder *encoder, unsigned tag,
                                                uint64_t value) {
    encoder_put(encoder, COLUMN_OPERATIONS, value << TAG_BITS | tag);
}

static ALWAYS_INLINE void encoder_begin_event(EventEncoder *encoder, uint64_t time,
                                              uint32_t actor) {
    EventModel *model = &encoder->model;
    if (time > encoder->time)
        encoder_advance_time(encoder, time);
    encoder->count++;
    if (UNLIKELY(actor != model->actor)) {
        model->actor = actor;
        encoder_put_operation(encoder, TAG_OTHER, OPERATION_SWITCH);
        encoder_put(encoder, COLUMN_THREADS, actor);
    }
}

static ALWAYS_INLINE void encoder_note_height(EventEncoder *encoder) {
    encoder->piece.highest = encoder->live_bytes;
    encoder->piece.highest_time = encoder->time;
    if (encoder->live_bytes > encoder->outline.peak_bytes) {
        encoder->outline.peak_bytes = encoder->live_bytes;
        encoder->outline.peak_events = encoder->count;
    }
}

static ALWAYS_INLINE uint64_t event_encode_allocation(EventEncoder *encoder, const TapeEvent *event,
                                                      uint64_t address) {
    EventModel *model = &encoder->model;
    uint64_t size = event->size;
    uint32_t stack = event->stack, thread = event->thread;
    encoder_begin_event(encoder, event->time, thread);
    uint64_t *last_size = &model->sizes[stack % SIZE_SLOTS];
    if (stack > model->highest_stack) {
        encoder_put_operation(encoder, TAG_OTHER,
                              (uint64_t)(stack - model->highest_stack - 1) + OPERATION_NEW_STACK);
        encoder_put(encoder, COLUMN_SIZES, size);
        model->highest_stack = stack;
    } else if (size == *last_size) {
        encoder_put_operation(encoder, TAG_ALLOCATE_AGAIN, stack);
    } else {
        encoder_put_operation(encoder, TAG_ALLOCATE, stack);
        encoder_put(encoder, COLUMN_SIZES, size);
    }
    *last_size = size;
    encoder->next[COLUMN_ADDRESSES] =
        address_write(&model->addresses, thread, address, size, encoder->next[COLUMN_ADDRESSES]);
    TapeCell *cell = event_totals_cell(encoder->totals, stack, thread);
    cell->allocated.count++;
    cell->allocated.bytes += size;
    encoder->live_bytes += size;
    if (encoder->live_bytes > encoder->piece.highest)
        encoder_note_height(encoder);
    return encoder->next_block++;
}

static ALWAYS_INLINE void encoder_put_old_end(EventEncoder *encoder, const TapeEvent *event,
                                              bool brief) {
    EventModel *model = &encoder->model;
    encoder_put_operation(encoder, TAG_OTHER, OPERATION_OLD);
    encoder_put(encoder, COLUMN_OLD_BLOCKS, zigzag_encode(event->block - model->old_block));
    model->old_block = event->block;
    uint64_t *last_size = &model->old_sizes[event->stack % SIZE_SLOTS];
    unsigned flags = (event->size != *last_size ? OWNER_SIZE : 0) |
                     (event->thread != model->old_thread ? OWNER_THREAD : 0) |
                     (brief ? OWNER_BRIEF : 0) | (event->kind == TAPE_RELEASE ? OWNER_RELEASED : 0);
    encoder_put(encoder, COLUMN_OLD_OWNERS, (uint64_t)event->stack << OWNER_BITS | flags);
    if (flags & OWNER_THREAD)
        encoder_put(encoder, COLUMN_OLD_OWNERS, event->thread);
    if (flags & OWNER_SIZE)
        encoder_put(encoder, COLUMN_OLD_OWNERS, event->size);
    model->old_thread = event->thread;
    *last_size = event->size;
    encoder->outline.old_start = MIN_OF(encoder->outline.old_start, event->block);
    encoder->outline.old_limit = MAX_OF(encoder->outline.old_limit, event->block + 1);
}

static ALWAYS_INLINE void event_encode_free(EventEncoder *encoder, const TapeEvent *event,
                                            uint64_t address) {
    encoder_begin_event(encoder, event->time, event->actor);
    TapeCell *cell = event_totals_cell(encoder->totals, event->stack, event->thread);
    bool freed = event->kind == TAPE_FREE;
    bool brief = freed && event->block >= encoder->first_brief_block;
    TapeSum *sum = &cell->freed;
    if (freed && event->block >= encoder->outline.first_block) {
        encoder_put_operation(encoder, TAG_FREE, encoder->next_block - 1 - event->block);
        cell->brief += brief;
    } else {
        encoder_put_old_end(encoder, event, brief);
        cell->old_brief += brief;
        sum = freed ? &cell->old_freed : &cell->released;
    }
    sum->count++;
    sum->bytes += event->size;
    if (freed)
        address_note_free(&encoder->model.addresses, event->actor, address, event->size);
    encoder->live_bytes -= event->size;
}
