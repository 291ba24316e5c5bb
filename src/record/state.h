// What the collector knows. Shared by the files that make it up:
//
//     collector.c      rounds, and the duties between them
//     merge.c          reads the rings in order of time, and turns records into events
//     messages.c       the rare records: processes, threads, modules
//     ledger.c         the totals, and the blocks of a tape without history
//     lanes.c          what tells a thread's blocks apart: tag, heap, weight
//     annotations.c    tags and named heaps
//     heaps.c          the system's heaps, where it has several
//     mappings.c       the vm table
//     spans.c          the tables of samples, waits and calls
//     io.c             file and socket calls
//     processes.c      the life of a process
//     residents.c      resident sizes
//     surveys.c        what they are made of
//     machine.c        the machine's memory
//     expectations.c   programs that were started but have not reported
//     saving/saves.c   snapshots and saved rings
//     crashes/         dumps of the processes that crash
#pragma once

#include "record/clock.h"
#include "record/collector.h"
#include "record/live_table.h"
#include "record/reader.h"
#include "record/regions.h"
#include "record/surveyor.h"
#include "record/watch.h"
#include "tape/writer_events.h"

typedef struct {
    LiveTable blocks;
    uint32_t name;
} NamedHeap;

typedef struct SystemHeap {
    LiveTable *blocks; // the process's own table for its default heap
    uint32_t name, commit_name;
} SystemHeap;

typedef struct {
    ARRAY_OF(SystemHeap *) all; // one that is destroyed stays, for when its handle comes again
    Map by_handle;              // the index, plus 1
    Map created;                // how many, by the name of their creator
} SystemHeaps;

typedef struct {
    StringPool names; // of heaps and tags
} Annotations;

typedef struct {
    Map threads;   // by process and tid: the tape's thread, plus 1
    Map unclaimed; // those of them that no agent has announced
    Map pairs;     // numbers the beginnings of lanes' keys
    Map lanes;     // by the number of the whole key
    StringPool names;
} Spans;

typedef struct {
    WatchSizes now;
    uint64_t highest; // since the last level
    uint64_t rings;   // left out of `now`
    TapeResident written;
} Residence;

typedef struct {
    Surveyor *surveyor;          // NULL if there is none
    ARRAY_OF(TapeSurvey) latest; // of one moment
    bool under_way;
    unsigned misses; // batches in a row that went for a new high in vain
    uint64_t begun;  // the time of the last batch
    uint64_t high;   // the best merit on the tape
    uint64_t next_eager, next_plain, next_kept;
} Surveys;

typedef struct {
    TapeMachine lowest; // of those that are not yet written; its total is 0 if there are none
    uint64_t next_sample, next_kept;
} Machine;

// The key of a process that only the kernel has told of.
#define PROCESS_UNREPORTED UINT32_MAX

// One exec image. It stays in memory, without its tables, after it has ended.
typedef struct Process {
    LiveTable blocks;
    TapeSum allocated[TAPE_BLOCK_TABLES];
    Regions regions;
    StackView view;
    Generated generated;
    ARRAY_OF(Reader *) readers;
    Map threads; // by tid: the tape's thread, plus 1
    Map lanes;   // by thread and variant
    StringPool heap_names;
    ARRAY_OF(NamedHeap *) heaps; // in the order of their names
    size_t heaps_kept;           // when empty ones were last dropped
    SystemHeaps system_heaps;
    struct Process *parent;
    char *name;
    WireProcess identity;
    uint32_t index; // on the tape, and in `processes`
    uint64_t first_stamp;
    uint64_t added; // when, on the tape's clock
    Residence residence;
    Watch watch;
    bool expected; // a recorded process announced it
    bool replaced; // by an exec; if that program is not recorded, this one runs on in its name
    bool is_fed;   // the kernel's events go to it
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

// The totals of one table.
typedef struct {
    TapeEvents events;
    uint64_t live, round_highest, round_highest_time;
    uint64_t recent_highest, peak; // in the last round, and in all
    TapeSum of_ended;              // allocated by processes that have ended
    TapeLevel level, written;      // after the last round, and last on the tape
    Census leftovers;              // without history: what ended processes never freed
} Ledger;

struct Collector {
    TapeWriter *writer;
    const RecordOptions *options;
    const Output *output;
    bool history;     // events go to the writer
    uint64_t started; // microseconds since 1970
    Clock clock;
    Stacks stacks;
    Ledger ledgers[TAPE_BLOCK_TABLES];
    RecordTotals totals;

    Arena *arena;
    WireHeader *header;
    Symbolizer *symbolizer;
    Modules modules;
    Warnings warnings;
    Annotations annotations;
    Spans spans;
    Map lane_variants; // numbers them
    uint64_t rounding; // of weights
    SpawnHandler *on_spawn;
    void *spawn_context;
    struct Saves *saves;
    struct Crashes *crashes; // NULL unless they are to be dumped
    struct Io *io;           // NULL without --io
    Surveys surveys;
    Machine machine;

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

    ARRAY_OF(uint64_t) release_times; // without history
    uint64_t lost_leftovers;

    uint32_t losses;
    uint64_t next_flush, next_sample, next_level;
};

// Sends all definitions and the symbols so far to the sink.
void collector_flush(Collector *collector);

// Returns whether there were any records.
bool merge_round(Collector *collector);
void merge_find_rings(Collector *collector);

// `record` is whole. Returns false if it makes no sense.
bool messages_apply(Collector *collector, Reader *reader, const uint64_t *record, size_t words);

void messages_mark(Collector *collector, uint32_t process, const char *label);

typedef enum {
    LANE_OF_HEAP,     // the value is its name, or 0 for the allocator's
    LANE_OF_SAMPLES,  // their weight
    LANE_OF_MAPPINGS, // a WireMappedKind
    LANE_OF_COMMITS   // of a system heap, by that name
} LaneKind;

// Under the thread's present tag.
uint32_t lanes_find(Collector *collector, const Reader *reader, LaneKind kind, uint32_t value);
// How many blocks a sample of this size stands for.
uint32_t lanes_weigh_sample(Collector *collector, uint64_t size);

// Both return false if the record makes no sense.
bool mappings_change(Collector *collector, Reader *reader, const WireMapping *change);
bool mappings_add(Collector *collector, Reader *reader, const CensusBlock *block, uint64_t stamp);

// Samples all processes, if that is due.
void residents_follow(Collector *collector);
void residents_sample(Collector *collector, Process *process);
// Without history, a sample is the highest since the last level. This writes it.
void residents_settle(Collector *collector, Process *process);
void residents_write_levels(Collector *collector);

void surveys_open(Collector *collector);
// Takes in the batch that is under way, if it is done.
void surveys_collect(Collector *collector);
// Begins a batch if one is due.
void surveys_follow(Collector *collector);
// Begins one now, unless one is under way or, without `at_any_cost`, the last is too recent.
void surveys_hurry(Collector *collector, bool at_any_cost);
// Waits a moment for the batch that is under way. There is none after this.
void surveys_stop(Collector *collector);
void surveys_free(Collector *collector);

// Takes a sample and writes it, if those are due. Without history, only the lowest of several is.
void machine_follow(Collector *collector);
void machine_settle(Collector *collector);
// Its total is 0 if the system does not tell.
TapeMachine machine_sample(const Collector *collector);

// Takes over the output's descriptor if there is a ring. Call it before the first chunk.
bool saves_open(Collector *collector, const Output *output, const RecordObserver *observer,
                Error *error);
// Call it after each round.
void saves_follow(Collector *collector);
// Call it while the process still has its blocks.
void saves_before_end(Collector *collector, const Process *process);
// Copies what is still wanted, and the last ring.
void saves_stop(Collector *collector);
// Waits for every file. Returns false if the last ring could not be written.
bool saves_finish(Collector *collector, Error *error);
// Call it once the writer is closed.
void saves_free(struct Saves *saves);
uint64_t saves_ring_size(const Collector *collector);

bool heaps_apply(Collector *collector, Reader *reader, const WireHeap *news, const char *creator);
void heaps_forget_process(Process *process);

// Numbers the name of a heap or a tag.
uint32_t annotations_name(Collector *collector, const char *name);
// Finds the thread's lane again, after a change of its tag or its system heap.
void annotations_follow(Collector *collector, const Reader *reader);
void annotations_push_tag(Collector *collector, Reader *reader, const char *name);
void annotations_pop_tag(Collector *collector, Reader *reader);
void annotations_use_heap(Collector *collector, Reader *reader, const char *name);
void annotations_reset_heap(Collector *collector, Reader *reader, const char *name);
void annotations_forget_process(Process *process);
void annotations_free(Annotations *annotations);

void processes_visit_blocks(const Process *process, TapeTable table, CensusVisitor *visit,
                            void *context);
// Leaves the process without that table.
void processes_drain_blocks(Process *process, TapeTable table, CensusVisitor *visit, void *context);
Process *processes_find(const Collector *collector, const Map *map, uint32_t key);
Process *processes_start(Collector *collector, const WireProcess *identity, uint64_t stamp,
                         const char *name, const char *command);
// For one whose agent has not reported. Unless it `runs`, it is only put on the tape.
Process *processes_add_unreported(Collector *collector, TapeProcess entry, Process *parent,
                                  bool runs);
// Ends the process if it is dead and all that it sent has been read.
void processes_try_end(Collector *collector, Process *process);
void processes_recycle_rings(Collector *collector);
void processes_free(Collector *collector);

void expectations_add(Collector *collector, Process *sender, const WireExec *notice,
                      const char *path);
void expectations_cancel(Collector *collector, const WireExec *notice);
// A program has reported. Returns the process that started it, or NULL.
Process *expectations_meet(Collector *collector, const WireProcess *identity);
// Warns of the programs that will not report any more; with `all`, of every one.
void expectations_review(Collector *collector, bool all);
// Whether the process is about to become another program.
bool expectations_has(const Collector *collector, const Process *process);
// Whether a program may be just about to report.
bool expectations_pending(const Collector *collector);
