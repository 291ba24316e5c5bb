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
    uint64_t origin; // nanoseconds on the steady clock
    uint64_t first_stamp, first_nanoseconds;
    uint64_t start_stamp, end_stamp; // of this round
    uint64_t end_nanoseconds;
    uint64_t start_time, start_fraction, end_time;
    uint64_t rate;    // microseconds for each unit of a stamp, with a fraction
    double mean_rate; // nanoseconds for each unit of a stamp
    uint64_t period;  // units of a stamp in a microsecond, rounded down
    uint64_t tick;    // earlier stamps have no later time than the next member
    uint64_t time;    // the latest that was given out
} Clock;

void clock_start(Clock *clock, const Arena *arena);
// Starts a round that ends now.
void clock_advance(Clock *clock, const Arena *arena);

// By the mean rate since recording began, since one round is too short to measure a long call by.
// Returns 0 if `to` is the earlier.
uint64_t clock_nanoseconds_between(const Clock *clock, uint64_t from, uint64_t to);

// For nanoseconds on the steady clock, such as the kernel's times.
static inline uint64_t clock_time_of_steady(const Clock *clock, uint64_t nanoseconds) {
    return (nanoseconds - MIN_OF(nanoseconds, clock->origin)) / 1000;
}

// Never goes back, and never passes the end of the round.
static ALWAYS_INLINE uint64_t clock_time(Clock *clock, uint64_t stamp) {
    if (stamp < clock->tick)
        return clock->time;
    uint64_t passed = stamp > clock->start_stamp ? stamp - clock->start_stamp : 0;
    __uint128_t scaled = (__uint128_t)passed * clock->rate + clock->start_fraction;
    uint64_t time = clock->start_time + (uint64_t)(scaled >> CLOCK_FRACTION_BITS);
    time = MIN_OF(time, clock->end_time);
    uint64_t rest = ~(uint64_t)scaled << (64 - CLOCK_FRACTION_BITS);
    clock->tick = stamp + (uint64_t)((__uint128_t)rest * clock->period >> 64);
    clock->time = MAX_OF(time, clock->time);
    return clock->time;
}
