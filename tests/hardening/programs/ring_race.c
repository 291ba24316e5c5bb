// The agent's ring.c against the collector's reader.c, for ThreadSanitizer. Both ends use one
// mapping, since it knows memory by address. The stand-ins for the system use only relaxed
// atomics: any order between the threads must come from the protocol itself.
#include "agent/ring.h"
#include "agent/system.h"
#include "record/arena.h"
#include "record/reader.h"

#include "../../record/programs/probe.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#define PEEK(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define COUNT(word) atomic_fetch_add_explicit(&(word), 1, memory_order_relaxed)

enum {
    WRITERS = 2,
    LAPS = 3 // of a ring that has its full size
};

// Counts for one ring. Each has a single writing thread.
typedef struct {
    _Atomic uint32_t naps, growths, full_laps, is_napping, is_written;
    uint64_t sent, received, wraps;
} Tally;

static char *arena;
static Tally tallies[WRITERS];

static uint32_t index_of(const void *inside) {
    return ((const char *)inside - arena - WIRE_HEADER_SIZE) / WIRE_RING_SIZE;
}

WireRing *system_map_ring(uint32_t index, size_t size) {
    WireRing *ring = (WireRing *)(arena + wire_ring_offset(index));
    CHECK(mprotect(ring, size, PROT_READ | PROT_WRITE) == 0); // beyond that, an access faults
    return ring;
}

WireRing *system_grow_ring(WireRing *ring, uint32_t index, size_t size, size_t new_size) {
    COUNT(tallies[index].growths);
    return system_map_ring(index, new_size);
}

void system_unmap_ring(WireRing *ring, size_t size) {}

// Time stands still, so that no writer gives up on a busy machine.
uint64_t system_now(void) {
    return 0;
}

void system_wait(_Atomic uint32_t *word, uint32_t value, uint32_t microseconds) {
    Tally *tally = &tallies[index_of(word)];
    COUNT(tally->naps);
    atomic_store_explicit(&tally->is_napping, true, memory_order_relaxed);
    while (PEEK(*word) == value)
        usleep(100);
    atomic_store_explicit(&tally->is_napping, false, memory_order_relaxed);
}

void system_wake(_Atomic uint32_t *word) {}

void arena_wake_writer(WireRing *ring) {}

bool system_collector_died(const WireHeader *header) {
    return false;
}

// Now and then, a record is as long as any can be.
static size_t frames_of(uint64_t number) {
    uint64_t mixed = number * 0x9e3779b97f4a7c15 >> 40;
    return mixed % 1000 == 0 ? WIRE_MAX_FRAMES : mixed % 40;
}

static void send_record(Ring *ring, uint64_t number) {
    if (number % 7 == 0) {
        ring_send(ring, WIRE_MARK, &number, sizeof number, "a label of some length", number % 23);
        return;
    }
    size_t words = 4 + frames_of(number);
    uint64_t *record = ring_reserve(ring, words);
    CHECK(record);
    for (size_t word = 1; word < words; word++)
        record[word] = word == 3 ? words - 4 : number + word;
    record[0] = session_stamp(WIRE_ALLOCATE);
    ring_publish(ring, record + words);
}

static void check_record(const uint64_t *record, size_t words, uint64_t number) {
    if (number % 7 == 0) {
        CHECK(record[1] == ((8 + number % 23) << 32 | WIRE_MARK) && record[2] == number);
        CHECK(memcmp(record + 3, "a label of some length", number % 23) == 0);
        return;
    }
    CHECK(words == 4 + frames_of(number));
    for (size_t word = 1; word < words; word++)
        CHECK(word == 3 || record[word] == number + word);
}

static void *write_ring(void *unused) {
    Ring ring;
    CHECK(ring_open(&ring));
    Tally *tally = &tallies[ring.index];
    while (PEEK(tally->full_laps) < LAPS) {
        const uint64_t *before = ring.next;
        send_record(&ring, tally->sent++);
        if (ring.next < before && ring.size == WIRE_RING_SIZE)
            COUNT(tally->full_laps);
    }
    COUNT(tally->is_written);
    CHECK(ring_drain(&ring));
    return NULL;
}

// As the loop of merge.c does, for at most this many records.
static void read_round(Reader *reader, Tally *tally, uint64_t most) {
    for (bool has_more = reader_begin_round(reader); has_more && most > 0;) {
        const uint64_t *before = reader->next;
        has_more = reader->next < reader->pause || reader_continue(reader);
        tally->wraps += reader->next < before;
        if (!has_more)
            break;
        size_t room = reader->end - reader->next;
        size_t words = reader_record_words(*reader->next, reader->next, room);
        if (words <= room) {
            check_record(reader->next, words, tally->received++);
            reader->next += words;
            most--;
        } else {
            CHECK(*reader->next == WIRE_WRAP);
            reader->pause = reader->next;
        }
    }
    CHECK(!reader->broken);
    reader_give_room(reader);
}

// Keeps up with the writer for a lap, and then lets the ring fill, which makes it grow.
static void *read_ring(void *argument) {
    uint32_t index = (uintptr_t)argument;
    Tally *tally = &tallies[index];
    Reader *reader = reader_new(system_map_ring(index, 4096), index);
    unsigned chance = index;
    for (uint64_t lagged = UINT64_MAX; !PEEK(tally->is_written) || !reader_is_drained(reader);) {
        if (tally->wraps % 2 == 1 && tally->wraps != lagged) {
            lagged = tally->wraps;
            while (!PEEK(tally->is_napping) && !PEEK(tally->is_written))
                usleep(100);
        }
        COUNT(session.header->heartbeat);
        read_round(reader, tally, 1 + rand_r(&chance) % 2000);
        sched_yield();
    }
    reader_free(reader);
    return NULL;
}

int main(void) {
    arena = mmap(NULL, wire_ring_offset(WRITERS), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(arena, WIRE_HEADER_SIZE, PROT_READ | PROT_WRITE) == 0);
    WireHeader *header = (WireHeader *)arena;
    header->ring_count = WRITERS;
    header->clock = WIRE_CLOCK_MONOTONIC;
    session_begin(header, NULL);
    pthread_t threads[2 * WRITERS];
    for (uintptr_t index = 0; index < WRITERS; index++) {
        CHECK(pthread_create(&threads[2 * index], NULL, write_ring, NULL) == 0);
        CHECK(pthread_create(&threads[2 * index + 1], NULL, read_ring, (void *)index) == 0);
    }
    for (int index = 0; index < 2 * WRITERS; index++)
        CHECK(pthread_join(threads[index], NULL) == 0);
    for (Tally *tally = tallies; tally < tallies + WRITERS; tally++)
        printf(
            "{\"sent\": %lu, \"received\": %lu, \"wraps\": %lu, \"growths\": %u, \"naps\": %u}\n",
            tally->sent, tally->received, tally->wraps, tally->growths, tally->naps);
}
