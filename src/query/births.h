// When each live block was allocated, for questions about lifetimes. About 9 to 18 bytes a block.
//
// Blocks that outlive their chunk are appended to one list, in order. An index gives where each run
// of 256 block numbers starts in it, so an entry needs only its number's last byte.
#pragma once

#include "base/memory.h"
#include "tape/batch.h"
#include "tape/catalog.h"

enum {
    BIRTHS_RUN = 256
};

// Zero is ready for use.
typedef struct {
    uint64_t first_block;      // of the present chunk
    ARRAY_OF(uint64_t) recent; // its blocks' times; TAPE_NEVER if not noted, or ended
    ARRAY_OF(size_t) runs;
    ARRAY_OF(uint8_t) numbers;
    ARRAY_OF(uint64_t) times; // TAPE_NEVER once the block has ended
    size_t ended;
} Births;

// Call it before the events of each chunk that is decoded.
void births_begin_chunk(Births *births, const TapeOutline *outline);
void births_free(Births *births);

uint64_t births_take_old(Births *births, uint64_t block);

static ALWAYS_INLINE void births_note(Births *births, const TapeEvent *allocation) {
    births->recent.items[allocation->block - births->first_block] = allocation->time;
}

// Forgets the block that this event ends, and returns its time. One that was never noted, which
// only a forged tape has, gets the time of its end.
static ALWAYS_INLINE uint64_t births_take(Births *births, const TapeEvent *end) {
    uint64_t time;
    if (end->block < births->first_block) {
        time = births_take_old(births, end->block);
    } else {
        time = births->recent.items[end->block - births->first_block];
        births->recent.items[end->block - births->first_block] = TAPE_NEVER;
    }
    return MIN_OF(time, end->time);
}
