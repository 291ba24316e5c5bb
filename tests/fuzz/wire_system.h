// The system as the wire target's collector sees it: a clock that the target moves, and processes
// that exist only in the input. No real process is looked at.
#pragma once

#include "wire/records.h"

enum {
    SYSTEM_RINGS = 4
};

extern uint64_t system_nanoseconds;
// Bit `pid % 64` for each process that has ended.
extern uint64_t system_dead;

static inline uint64_t system_stamp(void) {
    return system_nanoseconds << WIRE_KIND_BITS;
}
