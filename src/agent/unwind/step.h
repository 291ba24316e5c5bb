// Steps over one frame by interpreting the rule of every register.
#pragma once

#include "agent/unwind/expression.h"

typedef enum {
    STEP_TAKEN,
    STEP_OUTERMOST,
    STEP_LOST
} StepResult;

// Turns the registers of the frame that runs at `address` into those of its caller.
// `unwinder->cfi` then describes the frame.
StepResult step_take(Unwinder *unwinder, Registers *registers, uintptr_t address);
