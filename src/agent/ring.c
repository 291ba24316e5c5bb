#include "agent/ring.h"

#include "agent/system.h"
#include "agent/target.h"

#include <string.h>

enum {
    FIRST_SIZE = 128 << 10,   // holds the longest record
    GROWTH_BUDGET = 32 << 20, // for all rings of a process together
    WORDS_BETWEEN_CHECKS = 2048,
    RINGS_PER_NAP = 32,
    NAP = 20000,             // microseconds, as are the rest
    SILENCE_LIMIT = 3000000, // without a sign of life from the collector
    WAIT_LIMIT = 20000000    // with signs of life, but no room
};

_Static_assert((WIRE_MAX_FRAMES + 8) * sizeof(uint64_t) + sizeof(WireRing) < FIRST_SIZE,
               "a new ring must hold the longest record");

static _Atomic uint32_t grown_bytes;

static bool take_index(WireHeader *header, uint32_t *index) {
    uint32_t count = MIN_OF(header->ring_count, WIRE_MAX_RINGS);
    for (*index = 0; *index < count; ++*index) {
        uint8_t state = WIRE_RING_FREE;
        if (header->rings[*index] == WIRE_RING_FREE &&
            atomic_compare_exchange_strong(&header->rings[*index], &state, WIRE_RING_TAKEN))
            return true;
    }
    return false;
}

bool ring_open(Ring *ring) {
    WireHeader *header = session.header;
    uint32_t index;
    if (!take_index(header, &index)) {
        session_note_loss(WIRE_LOSS_NO_RING);
        return false;
    }
    WireRing *shared = system_map_ring(index, FIRST_SIZE);
    if (!shared) {
        session_note_loss(WIRE_LOSS_NO_MEMORY);
        return false;
    }
    *ring = (Ring){shared->words,      shared->words,   shared, FIRST_SIZE,
                   session.generation, (uint16_t)index, false};
    for (uint32_t used = header->rings_used; used <= index;)
        if (atomic_compare_exchange_weak(&header->rings_used, &used, index + 1))
            break;
    header->rings_taken++;
    return true;
}

void ring_forget(Ring *ring) {
    if (ring->shared) {
        system_unmap_ring(ring->shared, ring->size);
        grown_bytes -= ring->size - FIRST_SIZE;
    }
    *ring = (Ring){0};
}

static bool grow(Ring *ring) {
    if (ring->size >= WIRE_RING_SIZE || grown_bytes + ring->size > GROWTH_BUDGET)
        return false;
    size_t head = (size_t)(ring->next - ring->shared->words);
    WireRing *shared =
        system_grow_ring(ring->shared, ring->index, ring->size, (size_t)ring->size * 2);
    if (!shared)
        return false;
    grown_bytes += ring->size;
    uint64_t *next = shared->words + head;
    *ring = (Ring){next, next, shared, ring->size * 2, ring->generation, ring->index, false};
    return true;
}

// Returns the microseconds that count as waited. If the whole job was stopped, with Ctrl-Z say,
// much more has passed, and that is no fault of the collector's.
static uint32_t nap(Ring *ring, uint32_t tail) {
    // The collector wakes it, and takes the longer to do so the more threads there are.
    uint32_t length =
        NAP * MIN_OF(1 + session.header->rings_used / RINGS_PER_NAP, TARGET_MOST_NAPS);
    uint64_t start = system_now();
    ring->shared->waiting = 1;
    session_ring_doorbell();
    system_wait(&ring->shared->tail, tail, length);
    uint64_t passed = (system_now() - start) / 1000 + 1;
    return (uint32_t)MIN_OF(passed, (uint64_t)2 * length);
}

// Moves the limit, wrapping or growing as needed. Returns false if the collector must read first.
static bool find_room(Ring *ring, size_t words, size_t tail) {
    size_t capacity = (ring->size - sizeof(WireRing)) / sizeof(uint64_t);
    size_t head = (size_t)(ring->next - ring->shared->words);
    if (tail <= head && head + words >= capacity) {
        if (ring->pressed && grow(ring)) {
            capacity = (ring->size - sizeof(WireRing)) / sizeof(uint64_t);
        } else if (tail > 0) {
            *ring->next = WIRE_WRAP;
            ring_publish(ring, ring->shared->words);
            ring->limit = ring->next;
            head = 0;
        }
    }
    // One word stays free: for the wrap record, or to tell a full ring from an empty one.
    size_t end = (tail > head ? MIN_OF(tail, capacity) : capacity) - 1;
    size_t unread = tail > head ? capacity - MIN_OF(tail, capacity) + head : head - tail;
    if (unread > capacity / 2) {
        ring->pressed = true;
        session_ring_doorbell();
    }
    if (head + words > end)
        return false;
    ring->limit = ring->shared->words + MIN_OF(end, head + words + WORDS_BETWEEN_CHECKS);
    return true;
}

typedef struct {
    uint32_t waited, silence, heartbeat;
} Wait;

static void wait_or_abandon(Ring *ring, uint32_t tail, Wait *wait) {
    uint32_t passed = nap(ring, tail);
    uint32_t beat = session.header->heartbeat;
    wait->silence = beat == wait->heartbeat ? wait->silence + passed : 0;
    wait->heartbeat = beat;
    wait->waited += passed;
    if (wait->silence > SILENCE_LIMIT || wait->waited > WAIT_LIMIT)
        session_abandon();
}

bool ring_make_room(Ring *ring, size_t words) {
    Wait wait = {0};
    while (session_check() && ring_is_current(ring)) {
        uint32_t tail = ring->shared->tail;
        if (find_room(ring, words, tail))
            return true;
        wait_or_abandon(ring, tail, &wait);
    }
    return false;
}

bool ring_drain(Ring *ring) {
    Wait wait = {0};
    while (session_check() && ring_is_current(ring)) {
        uint32_t tail = ring->shared->tail;
        if (tail == (uint32_t)(ring->next - ring->shared->words))
            return true;
        wait_or_abandon(ring, tail, &wait);
    }
    return false;
}

void ring_send(Ring *ring, WireMessage type, const void *body, size_t body_size, const char *text,
               size_t text_size) {
    text_size = MIN_OF(text_size, WIRE_MAX_TEXT);
    size_t size = body_size + text_size, words = 2 + (size + 7) / 8;
    uint64_t *record = ring_reserve(ring, words);
    if (!record)
        return;
    record[1] = (uint64_t)size << 32 | type;
    memcpy(record + 2, body, body_size);
    memcpy((char *)(record + 2) + body_size, text, text_size);
    record[0] = session_stamp(WIRE_MESSAGE);
    ring_publish(ring, record + words);
}

void ring_await_reader(Ring *ring, uint32_t patience) {
    // A stopped collector costs one wait, not one for each call.
    static _Atomic uint32_t disappointed;
    for (uint32_t waited = 0;
         disappointed != ring->generation && session_check() && ring_is_current(ring);) {
        uint32_t tail = ring->shared->tail;
        if (tail == (uint32_t)(ring->next - ring->shared->words))
            return;
        waited += nap(ring, tail);
        if (waited > patience)
            disappointed = ring->generation;
    }
}
