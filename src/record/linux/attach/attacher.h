// Attaches to the processes that the options choose. Each attempt has a thread of its own, so the
// collector goes on making rounds and a stubborn process holds no other up.
#pragma once

#include "record/collector.h"
#include "record/linux/attach/inject.h"

typedef struct Attacher Attacher;

// Refuses what can be refused without touching any process. `*first` is for the tape's name.
bool attacher_check(const RecordOptions *options, Target *first, Error *error);

// Borrows its arguments. Call it before any thread is started.
Attacher *attacher_open(const RecordOptions *options, const RecordObserver *observer, Door *door,
                        const char *agent_path);

// Starts attempts, and takes their outcomes. Fails if a process that was chosen by id refuses;
// one that was found by name is a gap on the tape.
bool attacher_advance(Attacher *attacher, Collector *collector, Error *error);
// Whether an attempt is under way, or waits for its turn.
bool attacher_is_busy(const Attacher *attacher);

// Starts no more attempts, and ends those that have not yet borrowed a thread. The others still
// need rounds and attacher_advance.
void attacher_cancel(Attacher *attacher);
// Once it is not busy.
void attacher_close(Attacher *attacher);
