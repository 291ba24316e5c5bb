// Runs a command, or attaches to processes, and writes the tape.
// Nothing here prints: news goes to the observer.
#pragma once

#include "base/error.h"
#include "record/control.h"
#include "tape/event.h"

#include <stddef.h>
#include <stdint.h>

typedef enum {
    RECORD_RESIDENT,
    RECORD_PRIVATE,
    RECORD_HEAP,
    RECORD_COMMAND
} RecordMeasure;

// When to save the ring. A measure is the sum over all running processes.
typedef struct {
    const char *text; // as the user wrote it
    RecordMeasure measure;
    char relation; // '>', '<', or '+' for "has grown by"
    uint64_t size;
    const char *command;
} RecordCondition;

#define RECORD_MOST_SAMPLE_INTERVAL (UINT64_C(1) << 30)

// Times are microseconds, and 0 stands for an option that is not given.
typedef struct {
    char **command; // ends with NULL; NULL to attach
    uint32_t *pids; // to attach to, each once
    char **names;   // or paths, of programs whose processes to attach to
    size_t pid_count, name_count;
    const char *output;    // NULL for a name that is not taken
    const char *directory; // to run the command in, or NULL
    uint64_t duration;
    bool replace_output, follow_children, verify_stacks;

    bool live, no_heap, no_vm;
    uint64_t sample_interval, ring_size; // bytes
    uint64_t snapshot_interval, rearm_time;
    uint64_t keep; // numbered files
    RecordCondition *conditions;
    size_t condition_count;
    const char *serve; // an address, which is the observer's business
    bool dump_on_crash;
    const char *dump_folder; // NULL for that of the tape

    uint32_t cpu_rate; // samples a second, for each running thread
    bool cpu, blocked, io;
    char **tracepoints; // such as "sched:sched_switch"
    size_t tracepoint_count;
} RecordOptions;

// Bit 1 << TapeTable for each table that is asked for. The disk's comes only where it can.
static inline uint32_t record_options_tables(const RecordOptions *options) {
    return (uint32_t)(!options->no_heap << TAPE_HEAP | !options->no_vm << TAPE_VM |
                      options->cpu << TAPE_CPU | options->blocked << TAPE_BLOCKED |
                      options->io << TAPE_IO | (options->tracepoint_count > 0) << TAPE_TRACE);
}

// Whether threads are also watched from outside, and not only by their agents.
static inline bool record_options_watch_threads(const RecordOptions *options) {
    return record_options_tables(options) >> TAPE_BLOCK_TABLES != 0;
}

typedef struct {
    uint64_t time;                                // microseconds since recording began
    uint64_t allocations, live_bytes, peak_bytes; // of the heap, or else of the mappings
    uint64_t tape_bytes;
    uint64_t spans[TAPE_TABLES];
    uint64_t stacks_verified, stacks_different;
    uint32_t processes;
    bool complete;
    bool in_file; // and not in a pipe or a device
} RecordTotals;

typedef struct {
    void (*say)(const char *news);
    void (*recording)(const RecordOptions *options, const RecordTotals *totals);
    void (*symbolizing)(uint64_t frames_done, uint64_t frames);
    // The tape is whole and closed. After `duration`, the command may still be running.
    void (*finished)(const RecordOptions *options, const char *path, const RecordTotals *totals);
    // The recording takes requests, and nothing is launched or attached yet. Threads may start
    // here, and then get no signals. A failure calls the recording off.
    bool (*opened)(const ControlLink *link, Error *error);
    // Every request has had its answer. May come more than once, and without `opened`.
    void (*closed)(void);
} RecordObserver;

typedef enum {
    RECORD_DONE,
    RECORD_FAILED,
    RECORD_CANNOT_RUN,
    RECORD_NOT_FOUND
} RecordOutcome;

// Returns once the command has ended, with its exit status if the outcome is RECORD_DONE. After
// an attach, returns once the tape is finished, with 0.
// Call it before any thread is started. It takes over this process's signals and descriptors.
RecordOutcome recording_run(const RecordOptions *options, const RecordObserver *observer,
                            int *status, Error *error);
