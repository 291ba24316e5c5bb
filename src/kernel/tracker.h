// What the kernel's thread knows. Shared by the files that make it up:
//
//     tracker.c   sends each record on its way, and writes samples and hits
//     tasks.c     threads, images and their code
//     adopt.c     learns the same from /proc, for a process that is running already
//     waits.c     switches and wakers
//     peek.c      the stack and the reason of a wait whose start was not sampled
//     reasons.c   why a thread waits
//     disks.c     requests and their completions
#pragma once

#include "base/string_pool.h"
#include "kernel/functions.h"
#include "kernel/samples.h"
#include "kernel/taps.h"

typedef struct {
    uint32_t number, pid;
    size_t tasks;
    CodeMap code;
} Image;

typedef struct {
    const char *reason; // NULL if unknown
    uint64_t lock;
} WaitCause;

typedef struct {
    uint64_t start;         // 0 while the thread runs
    uint64_t running_since; // 0 if unknown
    uint64_t peeked;        // when its stack was read from outside, or 0
    uint64_t woken;         // when it last was by a recorded thread, or 0
    uint32_t waker;
    bool is_sampled, is_preempted;
    WaitCause cause;
    KernelStack stack;
} Wait;

typedef struct {
    uint32_t tid;
    uint32_t tap; // it may have inherited a second, whose records do not count
    Image *image;
    const char *name;
    Wait wait;
} Task;

typedef struct {
    KernelEvent event; // its time is that of the start
    uint64_t device, sector;
    KernelStack stack;
} DiskRequest;

typedef struct {
    const KernelOptions *options;
    Sources sources;
    PerfBuffers buffers;
    Taps taps;
    KernelFunctions functions;
    CodeFiles files;
    Walker *walker;
    KernelStack stack; // of the present sample
    KernelBatch batch;
    StringPool names;
    uint64_t time_offset;

    ARRAY_OF(Task *) tasks;
    Map places; // by tid: the index of its task, plus 1
    uint32_t images;
    uint32_t launched, launch_tap; // the pid, until its exec
    ARRAY_OF(uint32_t) unpeeked;   // threads that may be waiting without a stack
    Map roles;                     // by a return address of the kernel: see reasons.c
    ARRAY_OF(DiskRequest) requests;
    Map devices; // the number of each one's name

    uint64_t lost, lost_when_repaired, throttled, lost_requests;
    uint64_t sampled_time; // nanoseconds
    uint64_t late_stacks[TAPE_TABLES];
} Tracker;

uint64_t tracker_now(const Tracker *tracker);
// Takes in all records up to a time.
void tracker_read(Tracker *tracker, uint64_t until);
// Reads the last records, ends what is under way, and notes what was lost.
void tracker_finish(Tracker *tracker, uint64_t end);
void tracker_free(Tracker *tracker);
// An event of the task, with what tells who that is.
KernelEvent tracker_event(const Task *task, KernelEventKind kind, uint64_t time);
// Adds the program's frames to those of the kernel.
void tracker_walk(Tracker *tracker, const Task *task, const Sample *sample, TapeTable table,
                  KernelStack *stack);

Task *tasks_find(const Tracker *tracker, uint32_t tid);
// Any thread of a process, or NULL.
Task *tasks_find_of(const Tracker *tracker, uint32_t pid);
Task *tasks_add(Tracker *tracker, uint32_t tid, Image *image, const char *name);
// Adds an image with one thread. `start` has the kind, time, pid, tid and name; `parent` is the
// number of an image, or 0.
Task *tasks_start_image(Tracker *tracker, KernelEvent start, uint32_t parent);
void tasks_remove(Tracker *tracker, Task *task, uint64_t time);
void tasks_map(Tracker *tracker, const Task *task, const CodeMapping *mapping, uint64_t time);
// For PERF_RECORD_FORK, EXIT, COMM and MMAP2. `task` is the one that caused it, or NULL.
void tasks_apply(Tracker *tracker, Task *task, PerfRecord *record);

// Opens taps on all threads of a process, and reads its code.
bool adopt_process(Tracker *tracker, uint32_t pid, Error *error);
// After lost records: takes in a thread that has inherited a tap unannounced. NULL if it has gone.
Task *adopt_stray(Tracker *tracker, const PerfRecord *record);
// After lost records: drops the threads that have ended, and reads all code again.
void adopt_again(Tracker *tracker);

void waits_sample(Tracker *tracker, Task *task, const Sample *sample);
void waits_switch(Tracker *tracker, Task *task, const PerfRecord *record);
void waits_wake(Tracker *tracker, const Task *waker, const Source *source, const Sample *sample);
// For a thread that is found asleep.
void waits_begin(Tracker *tracker, Task *task, uint64_t time);
// After lost records, any thread may have run unseen. The waits that are under way begin anew.
void waits_doubt(Tracker *tracker, uint64_t time);
// Does nothing for a thread that runs.
void waits_end(Tracker *tracker, Task *task, uint64_t time);

// Looks at the threads that are waiting without a stack.
void peek_all(Tracker *tracker);

// From the kernel's frames and the arguments of the system call.
WaitCause reasons_of_stack(Tracker *tracker, const KernelStack *stack, uint64_t first,
                           uint64_t second);
WaitCause reasons_of_call(uint32_t tid, long number, uint64_t first, uint64_t second);
// Whether the kernel's frames are those of an interrupt, which the thread has no part in.
bool reasons_is_interrupt(Tracker *tracker, const KernelStack *stack);

void disks_request(Tracker *tracker, const Task *task, const Source *source, const Sample *sample);
void disks_complete(Tracker *tracker, const Source *source, const Sample *sample);
// Drops the requests of an image, or with 0 all.
void disks_forget(Tracker *tracker, uint32_t image);
