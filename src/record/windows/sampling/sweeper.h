// The thread that goes round all threads of the sampled processes, again and again.
#pragma once

#include "base/buffer.h"
#include "record/windows/sampling/subject.h"

typedef struct Sweeper Sweeper;

typedef struct {
    uint64_t sweeps, due; // while there was a process
    uint64_t lost;        // looks that failed or found no room
    uint64_t refused;     // threads that could not be opened
    uint64_t longest_gap; // between two sweeps, in nanoseconds
    uint64_t listings, time;
    bool is_stuck; // in a system call, at the end
} SweeperTotals;

Sweeper *sweeper_start(uint32_t rate, bool wants_waits, Error *error);
void sweeper_add(Sweeper *sweeper, Subject *subject);
// Appends the looks so far, each with its frames.
void sweeper_take(Sweeper *sweeper, Buffer *looks);
// Ends all subjects, takes the last looks, and frees the sweeper. One that is stuck is left alone
// with its subjects, since it may yet wake.
SweeperTotals sweeper_stop(Sweeper *sweeper, Buffer *looks);

// The process's CPU time in nanoseconds, or 0 if that is unknown.
uint64_t sweeper_process_time(HANDLE process, uint64_t *created);
