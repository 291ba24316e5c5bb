// Samples, waits, disk requests and tracepoints of chosen processes, through perf_event_open. Only
// Linux has this folder. A thread of its own empties the kernel's buffers and unwinds each stack.
//
//     sources ──► buffers ──► tasks, waits, disks ──► events
//                             walk ◄── code files
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "tape/span.h"
#include "wire/records.h"

typedef struct Kernel Kernel;

typedef struct {
    uint32_t cpu_rate; // 0 for no samples
    bool blocked, disk, follow_children;
    char *const *tracepoints;
    size_t tracepoint_count;
} KernelOptions;

// An *image* is a process from a fork or an exec until the next exec or its end. They are numbered
// from 1.
typedef enum {
    KERNEL_FORK,   // `other` is the parent's image, whose code it has too; `text` is the command
    KERNEL_EXEC,   // the same, but without that code
    KERNEL_ADOPT,  // the same for a process that was running already, without a parent
    KERNEL_MAP,    // `module`, and `text` as its path or NULL for generated code
    KERNEL_END,    // of the image
    KERNEL_WAKING, // the thread wakes the thread `other`
    KERNEL_SPAN,
    KERNEL_WARNING, // `text`, about the tables in the mask `other`; spans are missing
    KERNEL_REMARK   // the same, but they are not
} KernelEventKind;

// Times are nanoseconds of CLOCK_MONOTONIC, outside any time namespace.
typedef struct {
    KernelEventKind kind;
    uint32_t image, pid, tid, other;
    uint64_t time;
    const char *name; // of the thread. It lasts until kernel_close, and so do the labels.
    char *text;
    WireModule *module;

    TapeTable table;
    uint64_t length, size, detail;
    const char *label, *device;
    uint64_t lock;  // or 0
    bool was_woken; // by the last KERNEL_WAKING of this thread
    // Return addresses in the batch, outermost first: the program's, and then the kernel's.
    size_t first_frame;
    uint32_t user_frames, kernel_frames;
} KernelEvent;

// Zero is empty.
typedef struct {
    ARRAY_OF(KernelEvent) events;
    ARRAY_OF(uint64_t) frames;
    uint64_t horizon; // no event that is still to come is earlier
} KernelBatch;

// Finds out what the kernel allows. What it does not is left out, with a warning among the first
// events. Fails only for a tracepoint that does not exist. Borrows the options.
Kernel *kernel_open(const KernelOptions *options, Error *error);
// Bit 1 << TapeTable for each table that will get spans.
uint32_t kernel_tables(const Kernel *kernel);

// For a process that has one thread, and is about to call exec. Call it before kernel_start.
void kernel_follow_launch(Kernel *kernel, uint32_t pid);
// For a running process. Before kernel_start it works at once, and a failure is an error. Later,
// one that is followed already is ignored, and a failure is a warning.
bool kernel_follow(Kernel *kernel, uint32_t pid, Error *error);
bool kernel_start(Kernel *kernel, Error *error);

// Appends the events so far.
void kernel_take(Kernel *kernel, KernelBatch *batch);
// Drops the first `count` events.
void kernel_batch_drop(KernelBatch *batch, size_t count);
void kernel_batch_free(KernelBatch *batch);

// The function that holds a return address of the kernel, or NULL. `*offset` tells nothing of
// where the kernel lies in memory.
const char *kernel_function(const Kernel *kernel, uint64_t address, uint64_t *offset);

// Ends the waits that are under way, at a time that has passed. After this, kernel_take gives the
// last events.
void kernel_stop(Kernel *kernel, uint64_t end);
void kernel_close(Kernel *kernel);
