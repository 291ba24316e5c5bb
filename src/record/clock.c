#include "record/clock.h"

enum {
    ATTEMPTS = 3,
    SHARP_ENOUGH = 4000 // between two readings of the agents' clock: about a microsecond
};

static void read_both(Clock *clock, const Arena *arena) {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        uint64_t before = arena_stamp(arena);
        clock->end_nanoseconds = arena_nanoseconds(arena) - clock->origin;
        clock->end_stamp = arena_stamp(arena);
        if (clock->end_stamp - before < SHARP_ENOUGH)
            return;
    }
}

void clock_start(Clock *clock, const Arena *arena) {
    *clock = (Clock){.origin = arena_nanoseconds(arena)};
    read_both(clock, arena);
    clock->first_stamp = clock->end_stamp;
    clock->first_nanoseconds = clock->end_nanoseconds;
}

void clock_advance(Clock *clock, const Arena *arena) {
    uint64_t start = clock->end_nanoseconds;
    clock->start_stamp = clock->end_stamp;
    read_both(clock, arena);
    clock->start_time = start / 1000;
    clock->start_fraction = (start % 1000 << CLOCK_FRACTION_BITS) / 1000;
    clock->end_time = clock->end_nanoseconds / 1000;
    uint64_t units =
        clock->end_stamp > clock->start_stamp ? clock->end_stamp - clock->start_stamp : 1;
    __uint128_t span = (__uint128_t)(clock->end_nanoseconds - start) << CLOCK_FRACTION_BITS;
    clock->rate = (uint64_t)(span / 1000 / units);
    clock->period = (UINT64_C(1) << CLOCK_FRACTION_BITS) / MAX_OF(clock->rate, 1);
    clock->tick = 0;
    if (clock->end_stamp > clock->first_stamp)
        clock->mean_rate = (double)(clock->end_nanoseconds - clock->first_nanoseconds) /
                           (double)(clock->end_stamp - clock->first_stamp);
}

uint64_t clock_nanoseconds_between(const Clock *clock, uint64_t from, uint64_t to) {
    double length = to > from ? (double)(to - from) * clock->mean_rate : 0;
    return length < (double)clock->end_nanoseconds ? (uint64_t)length : clock->end_nanoseconds;
}
