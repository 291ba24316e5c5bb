// Adds events to a batch.
#pragma once

#include "kernel/kernel.h"

// Return addresses, innermost first: the kernel's, and then the program's. Zero is empty.
typedef struct {
    ARRAY_OF(uint64_t) frames;
    size_t kernel_frames;
} KernelStack;

static inline void kernel_stack_clear(KernelStack *stack) {
    stack->frames.count = stack->kernel_frames = 0;
}

// Takes over the event's text and module. `stack` may be NULL.
void batch_add(KernelBatch *batch, KernelEvent event, const KernelStack *stack);
// `kind` is KERNEL_WARNING or KERNEL_REMARK. Takes over the text.
void batch_note(KernelBatch *batch, KernelEventKind kind, uint32_t tables, char *text);
// Moves all events to the end of `to`.
void batch_move(KernelBatch *from, KernelBatch *to);
