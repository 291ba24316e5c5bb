// Turns what agents put in the arena into a tape.
#pragma once

#include "excerpt/excerpt.h"
#include "record/arena.h"
#include "record/output.h"
#include "tape/writer.h"

// Bit 1 << TapeTable for each table that agents fill.
#define RECORD_AGENT_TABLES (1U << TAPE_HEAP | 1U << TAPE_VM | 1U << TAPE_IO)

// Otherwise they only bring marks, and a program that cannot have one is recorded all the same.
static inline bool collector_needs_agents(const RecordOptions *options) {
    return (record_options_tables(options) & RECORD_AGENT_TABLES) != 0 || options->dump_on_crash;
}

typedef struct Collector Collector;

// Takes over the output's descriptor, and borrows the rest. Recording begins now.
Collector *collector_open(Arena *arena, const RecordOptions *options, const Output *output,
                          const RecordObserver *observer, Error *error);
// Warns on the tape unless this process reports.
void collector_expect(Collector *collector, uint32_t pid, const char *path);
// For a system on which the collector must put the agent into each child, which waits for that.
// Returns whether to expect the child.
typedef bool SpawnHandler(void *context, uint32_t pid);
void collector_on_spawn(Collector *collector, SpawnHandler *handle, void *context);
// Says that the tape has these tables too, besides those of the options.
void collector_add_tables(Collector *collector, uint32_t tables);
// Notes a gap on the tape.
void collector_warn(Collector *collector, const char *text);

// Reads all that agents have sent. Returns whether there was anything.
bool collector_round(Collector *collector);

// Whether `pid` is a running process of the recording, or 0, which stands for all, once there is
// one.
bool collector_has(const Collector *collector, uint32_t pid);
// Names the end of the last round.
void collector_mark(Collector *collector, uint32_t pid, const char *label);

typedef struct {
    const char *failure; // NULL if the file is whole
    const char *path;    // absolute; NULL for the order's own file
    uint64_t time;
    uint64_t bytes; // live
    uint64_t pause; // microseconds for which the rounds were held up
} SaveOutcome;

typedef struct {
    ExcerptKind kind;
    uint32_t pid;   // that collector_has; a ring holds all processes
    int descriptor; // an empty file, which is taken over; -1 for the next beside the output
    // Called once, from a later round or from collector_close.
    void (*done)(int asker, const SaveOutcome *outcome);
    int asker;
} SaveOrder;

// Writes a snapshot or the ring, with all of the last round in it.
void collector_save(Collector *collector, const SaveOrder *order);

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
// Tells the observer, if there is one, the tape's warnings, finishes the tape and frees the
// collector.
bool collector_close(Collector *collector, const RecordObserver *observer, Error *error);
