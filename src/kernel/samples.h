// Reads the body of a PERF_RECORD_SAMPLE.
#pragma once

#include "kernel/buffers.h"
#include "kernel/walk.h"

// With its period, a tracepoint that counts several of something is still one sample.
#define SAMPLES_WITHOUT_STACKS (PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW)
#define SAMPLES_WITH_STACKS                                                                        \
    (SAMPLES_WITHOUT_STACKS | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |                      \
     PERF_SAMPLE_STACK_USER)
// ax to ip, and r8 to r15.
#define SAMPLES_REGISTERS 0xff01ffU

enum {
    // The DWARF numbers of a system call's arguments.
    SAMPLE_FIRST_ARGUMENT = 5,
    SAMPLE_SECOND_ARGUMENT = 4
};

// It points into the record.
typedef struct {
    uint64_t time;
    Cursor kernel_chain, raw;
    WalkStart start; // without its thread and code; no register is known if it has no user's side
} Sample;

Sample sample_read(PerfRecord *record, bool has_stacks);
// Replaces the stack with the kernel's frames.
void sample_kernel_stack(const Sample *sample, KernelStack *stack);
// A field of the raw data, of up to 8 bytes; 0 if that is too short.
uint64_t sample_field(const Sample *sample, uint32_t offset, size_t size);
