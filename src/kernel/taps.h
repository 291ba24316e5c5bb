// Opens the sources for threads. A *tap* is those of one thread, on every processor; the threads
// and processes that it starts inherit it.
#pragma once

#include "base/map.h"
#include "kernel/sources.h"

typedef struct {
    uint32_t number; // from 1
    ARRAY_OF(int) descriptors;
} Tap;

// Set the first two members, and leave the rest zero.
typedef struct {
    const Sources *sources;
    const PerfBuffers *buffers;
    ARRAY_OF(Tap) all;
    uint32_t opened;
    Map tap_by_id, source_by_id; // the source's index, plus 1
    uint64_t lost;               // records, by the taps that have been closed
    uint64_t cpu_time;           // nanoseconds, by the same
} Taps;

enum {
    TAPS_MACHINE = -1
};

// Returns the tap's number, or 0 and sets errno. `tid` may be TAPS_MACHINE.
uint32_t taps_open(Taps *taps, int tid, bool from_exec);
// Closes those whose threads have all ended.
void taps_close_idle(Taps *taps);
// No record comes after this. Those in the buffers can still be told apart.
void taps_close_all(Taps *taps);
void taps_free(Taps *taps);

// NULL for an id that is not ours.
const Source *taps_source(const Taps *taps, uint64_t id);
