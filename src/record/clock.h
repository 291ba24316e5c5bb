// Turns agents' stamps into microseconds since recording began.
//
// Each round of the collector notes both clocks, and stamps are placed on the line between the last
// two notes. So no frequency is assumed, and errors do not add up.
#pragma once

#include "record/arena.h"

enum {
    CLOCK_FRACTION_BITS = 48
};

typedef struct {
    uint64_t origin;                 // nanoseconds on the steady clock
    uint64_t start_stamp, end_stamp; // of this round
    uint64_t end_nanoseconds;
    uint64_t start_time, start_fraction, end_time;
    uint64_t rate; // microseconds for each unit of a stamp, with a fraction
    uint64_t time; // the latest that was given out
} Clock;

void clock_start(Clock *clock, const Arena *arena);
// Starts a round that ends now.
void clock_advance(Clock *clock, const Arena *arena);

// Never goes back, and never passes the end of the round.
static ALWAYS_INLINE uint64_t clock_time(Clock *clock, uint64_t stamp) {
    uint64_t passed = stamp > clock->start_stamp ? stamp - clock->start_stamp : 0;
    __uint128_t scaled = (__uint128_t)passed * clock->rate + clock->start_fraction;
    uint64_t time = clock->start_time + (uint64_t)(scaled >> CLOCK_FRACTION_BITS);
    time = MIN_OF(time, clock->end_time);
    clock->time = MAX_OF(time, clock->time);
    return clock->time;
}
