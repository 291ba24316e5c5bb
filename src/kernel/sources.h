// The kinds of events that the kernel is asked for, as far as it allows them.
#pragma once

#include "kernel/batch.h"
#include "kernel/buffers.h"

typedef enum {
    SOURCE_LIFE, // threads, programs and code that come and go, and the times of switches
    SOURCE_CPU,
    SOURCE_SWITCH, // the stack at each
    SOURCE_WAKING,
    SOURCE_REQUEST,
    SOURCE_COMPLETION, // the only one that is of the whole machine; it has no stacks
    SOURCE_TRACEPOINT
} SourceKind;

// Of a tracepoint's raw data.
enum {
    FIELD_PID,
    FIELD_DEVICE,
    FIELD_SECTOR,
    FIELD_SECTORS,
    FIELD_OPERATION,
    FIELD_ERROR,
    FIELDS
};

typedef struct {
    SourceKind kind;
    struct perf_event_attr attributes;
    const char *name;        // of a tracepoint
    uint32_t fields[FIELDS]; // offsets
} Source;

typedef struct {
    ARRAY_OF(Source) all; // none, or SOURCE_LIFE and others
    uint32_t tables;
    bool sees_kernel;
} Sources;

// Opens the buffers, and leaves notes in `batch` on what is left out. Fails as kernel_open does.
bool sources_choose(Sources *sources, const KernelOptions *options, PerfBuffers *buffers,
                    KernelBatch *batch, Error *error);
