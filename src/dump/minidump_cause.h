// Puts the exceptions of Windows into words.
#pragma once

#include "dump/dump.h"

enum {
    MINIDUMP_PARAMETERS = 2 // the rest tell nothing here
};

typedef struct {
    uint32_t code, parameter_count;
    uint64_t parameters[MINIDUMP_PARAMETERS];
} MinidumpException;

// Sets the dump's cause, explanation, address and `is_heap_corruption`.
void minidump_cause_describe(const MinidumpException *exception, Dump *dump);
