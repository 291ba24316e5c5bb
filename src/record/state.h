// What the collector knows. Shared by the files that make it up:
//
//     collector.c      rounds, and the duties between them
//     merge.c          reads the rings in order of time, and turns records into events
//     messages.c       the rare records: processes, threads, modules
//     annotations.c    tags and named heaps
//     processes.c      the life of a process
//     expectations.c   programs that were started but have not reported
#pragma once

#include "record/clock.h"
#include "record/collector.h"
#include "record/live_table.h"
#include "record/reader.h"
#include "record/watch.h"

typedef struct {
    LiveTable blocks;
    uint32_t name;
} NamedHeap;

typedef struct {
    StringPool names; // of heaps and tags
    Map pairs;        // numbers each heap and tag that occur together
} Annotations;

// One exec image. It stays in memory, without its tables, after it has ended.
typedef struct Process {
    LiveTable blocks;
    StackView view;
    ARRAY_OF(Reader *) readers;
    Map threads; // by tid: the tape's thread, plus 1
    Map lanes;   // by thread and pair
    StringPool heap_names;
    ARRAY_OF(NamedHeap *) heaps; // in the order of their names
    size_t heaps_kept;           // when empty ones were last dropped
    struct Process *parent;
    char *name;
    WireProcess identity;
    uint32_t index; // on the tape, and in `processes`
    uint64_t first_stamp, resident_bytes;
    Watch watch;
    bool exiting, ended;
} Process;

typedef struct {
    WireExec notice;
    char *path;
    Process *sender; // NULL for the launched command
    uint64_t time;
    Watch watch;
    bool seen_dead; // at the end of a round
} Expectation;

typedef struct {
    uint64_t stamp;
    Reader *reader;
} MergeEntry;

struct Collector {
    TapeWriter *writer;
    Clock clock;
    Stacks stacks;
    RecordTotals totals;

    Arena *arena;
    WireHeader *header;
    Symbolizer *symbolizer;
    Modules modules;
    Warnings warnings;
    Annotations annotations;

    uint32_t rings_taken;      // the header's, when rings were last looked for
    ARRAY_OF(Reader *) rings;  // by index; NULL where there is no reader
    ARRAY_OF(MergeEntry) heap; // the readers that have records, earliest first

    ARRAY_OF(Process *) processes;
    ARRAY_OF(Process *) running;
    ARRAY_OF(Process *) ended;        // in this round; their rings are still to be recycled
    Process *last;                    // ended with none running, so its blocks are not yet released
    Map by_key, by_pid, by_local_pid; // the index of the latest such process, plus 1
    ARRAY_OF(Expectation) expectations;
    ARRAY_OF(Watch *) watches;

    uint32_t losses;
    uint64_t next_flush, next_sample;
};

// Returns whether there were any records.
bool merge_round(Collector *collector);
void merge_find_rings(Collector *collector);

// `record` is whole. Returns false if it makes no sense.
bool messages_apply(Collector *collector, Reader *reader, const uint64_t *record, size_t words);

void annotations_push_tag(Collector *collector, Reader *reader, const char *name);
void annotations_pop_tag(Collector *collector, Reader *reader);
void annotations_use_heap(Collector *collector, Reader *reader, const char *name);
void annotations_reset_heap(Collector *collector, Reader *reader, const char *name);
void annotations_forget_process(Process *process);
void annotations_free(Annotations *annotations);

// Frees the table, and its blocks as by `actor`; with TAPE_NONE, they are released.
void processes_end_blocks(Collector *collector, LiveTable *blocks, uint32_t actor);
Process *processes_find(const Collector *collector, const Map *map, uint32_t key);
Process *processes_start(Collector *collector, const WireProcess *identity, uint64_t stamp,
                         const char *name, const char *command);
// Ends the process if it is dead and all that it sent has been read.
void processes_try_end(Collector *collector, Process *process);
void processes_recycle_rings(Collector *collector);
void processes_sample(Collector *collector, Process *process);
void processes_free(Collector *collector);

void expectations_add(Collector *collector, Process *sender, const WireExec *notice,
                      const char *path);
void expectations_cancel(Collector *collector, const WireExec *notice);
// A program has reported. Returns the process that started it, or NULL.
Process *expectations_meet(Collector *collector, const WireProcess *identity);
// Warns of the programs that will not report any more; with `all`, of every one.
void expectations_review(Collector *collector, bool all);
// Whether a program may be just about to report.
bool expectations_pending(const Collector *collector);
