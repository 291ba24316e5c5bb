// Tells the mappings that an allocator makes for itself by the code that asks for them. That also
// holds for its constructor and its own threads, and while no block is recorded.
#pragma once

#include "agent/linux/dynamic.h"

// Call it for each library that is loaded. Calls must not overlap.
void mapping_owners_add_library(const DynamicImage *image, CodeRange extent, bool is_allocator);

// For an allocator inside the program, during startup: a function through which it gets memory, and
// the `code` of the CallTarget of those entry points that never call the program back.
void mapping_owners_add_function(CodeRange function);
void mapping_owners_set_program(CodeRange extent);

// For private memory without a file. `frame` is as for events_allocate.
bool mapping_owners_is_allocator(Unwinder *unwinder, const uintptr_t *frame);
