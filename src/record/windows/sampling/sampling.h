// --cpu and --blocked on Windows: a thread of heaptape stops each thread of the recorded processes
// in turn, and copies its registers and stack. These functions are for the main thread.
//
//     sampling.c   which processes, their modules, and what the tape must say of the method
//     sweeper.c    the sweeping thread: when to look, and at which threads
//     glance.c     one look: suspends, copies, resumes, walks
//     remote.c     the process's memory
//     waits.c      whether a thread waits, and for what
//     account.c    from looks to samples and waits
#pragma once

#include "record/collector.h"

typedef struct Sampling Sampling;

// Leaves `*started` NULL if the options ask for none. The other two then do nothing.
bool sampling_start(Sampling **started, Collector *collector, Error *error);
// Call it after each round.
void sampling_follow(Sampling *sampling);
// Writes the waits that still go on. Call it before the collector stops. Leaves `*stopped` NULL.
void sampling_stop(Sampling **stopped);
