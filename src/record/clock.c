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
}
