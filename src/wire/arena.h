// The memory that agents share with the collector: a header, then one ring for each thread.
//
//     | header, 64 KiB | ring 0, up to 4 MiB | ring 1 | ...
//
// The arena is sparse, and an agent maps only the header and the used part of its own rings.
// Neither side trusts what the other wrote. Agent and collector come from one build, so unlike the
// tape this layout may change freely, together with WIRE_VERSION. An attach can meet the agent of
// an earlier build, so any change in this folder needs a new version.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
    WIRE_VERSION = 7,
    WIRE_HEADER_SIZE = 64 << 10,
#ifdef _WIN32
    WIRE_RING_SIZE = 1 << 20, // all of which counts against the system's commit limit
#else
    WIRE_RING_SIZE = 4 << 20,
#endif
    WIRE_MAX_RINGS = 32768,
    WIRE_KNOWN_MODULES = 1024
};

#define WIRE_NO_HEAP UINT64_MAX

typedef enum {
    WIRE_RECORDING,
    WIRE_STOPPED,  // by the collector
    WIRE_ABANDONED // by an agent that waited too long for the collector
} WireState;

typedef enum {
    WIRE_CLOCK_CYCLES,   // the processor's time stamp counter
    WIRE_CLOCK_MONOTONIC // nanoseconds << WIRE_KIND_BITS, where that counter is unreliable
} WireClock;

// Reasons for which an agent could not send events. Bits of `losses`.
enum {
    WIRE_LOSS_NO_RING = 1,
    WIRE_LOSS_NO_MEMORY = 2,
    WIRE_LOSS_INTERRUPTED = 4
};

typedef enum {
    WIRE_RING_FREE,
    WIRE_RING_TAKEN
} WireRingState;

typedef struct {
    uint32_t ring_count;
    uint32_t clock;
    uint32_t follow_children;
    uint32_t verify_stacks;
    uint32_t record_mappings;
    uint32_t record_io;
    uint32_t crash_dumper;    // the collector's pid if it wants to dump crashes, or else 0
    uint64_t sample_interval; // the mean bytes between samples; 0 for every block, or WIRE_NO_HEAP
    _Atomic uint32_t state;
    _Atomic uint32_t losses;
    _Atomic uint32_t last_process; // each process takes the next number as its key
    _Atomic uint32_t rings_used;   // no ring from here on has ever been taken
    _Atomic uint32_t rings_taken;  // counts up after each change to `rings`
    _Atomic uint64_t stacks_verified, stacks_different;

    _Alignas(64) _Atomic uint32_t heartbeat; // counts up while the collector works
    _Atomic uint64_t last_round;             // nanoseconds on the steady clock
    _Atomic uint32_t symbolizing;            // it may have files open that no process uses
    _Atomic uint32_t doorbell; // set by an agent that wants the collector now, which clears it
    _Alignas(64) uint32_t lifeline[16]; // a lock that the system marks when the collector dies

    // The first bytes of build ids whose files the collector has open, at `bytes % the count`.
    _Atomic uint64_t known_modules[WIRE_KNOWN_MODULES];
    _Atomic uint8_t rings[WIRE_MAX_RINGS];
} WireHeader;

// One thread writes records at `head`; the collector reads them at `tail`. Both count words, and
// are equal when the ring is empty. The writer chooses where to wrap, so a ring can grow.
typedef struct {
    _Alignas(128) _Atomic uint32_t head;
    _Alignas(128) _Atomic uint32_t tail;
    _Atomic uint32_t waiting; // the writer sleeps until `tail` moves
    _Atomic uint32_t answer;  // to the writer's last question, set before `tail` passes that
    _Alignas(128) uint64_t words[];
} WireRing;

#define WIRE_RING_WORDS ((WIRE_RING_SIZE - sizeof(WireRing)) / sizeof(uint64_t))

_Static_assert(sizeof(WireHeader) <= WIRE_HEADER_SIZE, "the header must fit its place");

static inline uint64_t wire_ring_offset(uint32_t index) {
    return WIRE_HEADER_SIZE + (uint64_t)index * WIRE_RING_SIZE;
}
