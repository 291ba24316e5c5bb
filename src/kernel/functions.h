// The kernel's functions, from /proc/kallsyms.
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

typedef struct {
    uint64_t address;
    size_t name; // where it starts in `names`
} KernelFunction;

// Zero has none.
typedef struct {
    ARRAY_OF(KernelFunction) all; // in order of address
    Buffer names;
} KernelFunctions;

// Returns false if their addresses are hidden.
bool functions_load(KernelFunctions *functions);
void functions_free(KernelFunctions *functions);

// The one that holds the call before a return address, or NULL.
const char *functions_find(const KernelFunctions *functions, uint64_t address);
