// Reads a function for what decides how its start may be overwritten.
#pragma once

#include "agent/inline/decode.h"

enum {
    SHORT_JUMP_SIZE = 2,
    LONG_JUMP_SIZE = 5
};

typedef struct {
    size_t size;
    // How many bytes from the start can change: no jump of the function leads into them, and those
    // that are not reached from the start are padding. It does not count far beyond a long jump.
    size_t room;
    bool is_entered; // `room` ends at the target of a jump, and not for want of bytes
    // Padding that never runs, holds a long jump, and is within a short one of the start; or 0.
    uintptr_t island;
} Survey;

// With a size of 0, the function ends at the first return or jump that no branch passes.
// Returns false if it has an unknown instruction. The pages of the function must be readable.
bool survey_function(uintptr_t start, size_t size, Survey *survey);
