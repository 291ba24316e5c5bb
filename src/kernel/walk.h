// Unwinds the copy of a stack with the agent's rules. Code without unwind information, such as
// generated code, is taken to keep a frame pointer.
//
// The kernel copies at most 64 KiB, and stops at a page that was never touched. What lies beyond is
// read from the running process, a moment later, and kept only if it leads to the outermost frame.
#pragma once

#include "agent/unwind/expression.h"
#include "kernel/batch.h"
#include "kernel/code_map.h"

typedef struct Walker Walker;

typedef struct {
    uint32_t tid;
    const CodeMap *code;
    Registers registers; // of an interrupted instruction
    const uint8_t *copy; // from the stack pointer up
    size_t size;         // 0 for a thread that stands still, and whose memory is all read directly
    bool is_32_bit;      // then only the innermost frame is found
} WalkStart;

Walker *walker_new(void);
void walker_free(Walker *walker);

// Appends the frames. Returns whether some of them were read later than the copy.
bool walker_walk(Walker *walker, const WalkStart *start, KernelStack *stack);
