// The collector's end of the memory that it shares with agents. See wire/arena.h.
#pragma once

#include "base/error.h"
#include "wire/arena.h"

typedef struct Arena Arena;

// Agents can tell when the calling thread dies, so it must be the one that closes the arena.
Arena *arena_create(Error *error);
void arena_close(Arena *arena);

WireHeader *arena_header(const Arena *arena);
// As it was created, whatever a program has written to the header.
uint32_t arena_ring_count(const Arena *arena);

// Returns NULL if the ring cannot be mapped.
WireRing *arena_ring(Arena *arena, uint32_t index);
// Empties a ring whose writer has ended, and offers it to others.
void arena_recycle(Arena *arena, uint32_t index);

// Sleeps until the doorbell rings or a signal comes, for at most this long.
void arena_sleep(Arena *arena, uint32_t microseconds);
void arena_wake_writer(WireRing *ring);

// Reads the agents' clock. No later load runs before it.
uint64_t arena_stamp(const Arena *arena);
// Nanoseconds on the system's steady clock.
uint64_t arena_nanoseconds(const Arena *arena);
