// Evaluates the DWARF expressions of unwind tables.
#pragma once

#include "agent/unwind/unwind.h"

typedef struct {
    uintptr_t values[CFI_REGISTERS];
    uint32_t known; // a bit for each
} Registers;

static inline bool registers_get(const Registers *registers, uint64_t number, uintptr_t *value) {
    if (number >= CFI_REGISTERS || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

// `expression` starts with its length. `*value` is pushed first, and receives the result.
// Returns false for an unknown operation, an unknown register or unreadable memory.
bool expression_evaluate(Unwinder *unwinder, const Registers *registers, const uint8_t *expression,
                         uintptr_t *value);
