// The writing end of a ring. One thread owns it.
#pragma once

#include "agent/session.h"

#include <stddef.h>

typedef struct {
    uint64_t *next;
    uint64_t *limit; // records that end here or before need no further check
    WireRing *shared;
    uint32_t size;       // bytes mapped
    uint32_t generation; // of the recording that it leads to
    uint16_t index;      // in the arena
    bool pressed;        // the collector lagged during this lap, so the ring should grow
} Ring;

// Takes a free ring of the arena. On failure, tells the collector so.
bool ring_open(Ring *ring);
// Drops a ring that belongs to the process that this one was forked from, or to an earlier
// recording.
void ring_forget(Ring *ring);

static inline bool ring_is_current(const Ring *ring) {
    return ring->generation == session.generation;
}

// Waits for room if it must. Returns false if recording has stopped.
bool ring_make_room(Ring *ring, size_t words);

// Returns where to write that many words, or NULL if recording has stopped.
static ALWAYS_INLINE uint64_t *ring_reserve(Ring *ring, size_t words) {
    if (UNLIKELY(ring->next + words > ring->limit) && !ring_make_room(ring, words))
        return NULL;
    return ring->next;
}

static ALWAYS_INLINE void ring_publish(Ring *ring, uint64_t *end) {
    WireRing *shared = ring->shared;
    ring->next = end;
    atomic_store_explicit(&shared->head, (uint32_t)(end - shared->words), memory_order_release);
}

// Sends a struct and its text, which is cut to WIRE_MAX_TEXT.
void ring_send(Ring *ring, WireMessage type, const void *body, size_t body_size, const char *text,
               size_t text_size);

// Waits until the collector has acted on all that was sent, as long as for room in a full ring.
// Returns false if recording has stopped.
bool ring_drain(Ring *ring);

// Gives the collector up to this many microseconds to act on all that was sent.
void ring_await_reader(Ring *ring, uint32_t patience);

enum {
    RING_USUAL_PATIENCE = 500000
};
