// Turns what agents put in the arena into a tape.
#pragma once

#include "record/arena.h"
#include "record/recording.h"
#include "tape/writer.h"

typedef struct Collector Collector;

// Borrows the arena, and takes over the writer unless it fails. Recording begins now.
Collector *collector_open(Arena *arena, TapeWriter *writer, Error *error);
// Warns on the tape unless this process reports.
void collector_expect(Collector *collector, uint32_t pid, const char *path);
// Notes a gap on the tape.
void collector_warn(Collector *collector, const char *text);

// Reads all that agents have sent. Returns whether there was anything.
bool collector_round(Collector *collector);

// Names the end of the last round. Returns false unless `pid` is a running process of the
// recording, or 0, which stands for the first.
bool collector_mark(Collector *collector, uint32_t pid, const char *label);

const RecordTotals *collector_totals(Collector *collector);
// Whether a program has been started that may be just about to report.
bool collector_expects_more(const Collector *collector);
// Whether any process that has reported is still running.
bool collector_has_processes(const Collector *collector);
// Whether going on is of no use: the tape cannot be written, or the agents have given up.
bool collector_is_stuck(const Collector *collector);

// Ends the recording. The programs run on, and the arena is not used again.
void collector_stop(Collector *collector);
// After collector_stop: waits a moment for symbols, and returns whether they are all there.
bool collector_await_symbols(Collector *collector, uint64_t *frames_done, uint64_t *frames);
// Tells the observer the tape's warnings, finishes the tape and frees the collector.
bool collector_close(Collector *collector, const RecordObserver *observer, Error *error);
