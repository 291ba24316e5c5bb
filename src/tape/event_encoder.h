// Turns events into the columns of event_layout.h.
#pragma once

#include "tape/address_model.h"
#include "tape/event_totals.h"

enum {
    RECENT_SLOTS = 1024
};

// Blocks are numbered in order of time, so the first number of each recent microsecond tells
// whether a block's life was brief. A ring, which always holds the present.
typedef struct {
    struct {
        uint64_t time, first_block;
    } moments[RECENT_SLOTS];
    size_t oldest, newest;
} RecentBlocks;

// What starts afresh in each chunk.
typedef struct {
    uint64_t run_delay, run_start;
    uint64_t old_block;
    uint32_t actor, highest_stack, old_thread;
    uint64_t sizes[SIZE_SLOTS], old_sizes[SIZE_SLOTS];
    AddressModel addresses;
} EventModel;

typedef struct {
    size_t count; // of events in this chunk
    size_t pause; // at this count, the next event needs event_encoder_resume first
    uint64_t time, next_block, live_bytes;
    uint64_t first_brief_block; // a free of this or a later one, now, is brief
    TapeOutline outline;
    TapePiece piece;
    uint8_t *next[COLUMN_COUNT], *start[COLUMN_COUNT];
    EventTotals *totals;
    RecentBlocks recent;
    EventModel model;
} EventEncoder;

// `encoder` is zero. Most of it is not touched until it is used.
void event_encoder_init(EventEncoder *encoder);
void event_encoder_free(EventEncoder *encoder);

// Starts the next piece. `limit` is more than the count, and at most EVENTS_PER_CHUNK.
void event_encoder_resume(EventEncoder *encoder, size_t limit);

// The other events are in event_encoding.h.
void event_encode_unknown_free(EventEncoder *encoder, uint64_t time, uint32_t actor);

// Gives away the events so far, or NULL if there are none.
Chunk *event_encoder_take(EventEncoder *encoder);
