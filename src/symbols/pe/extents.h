// Tells where a module's functions start and end. Symbols and exports have no sizes, and the
// nearest one before an address often belongs to another function.
#pragma once

#include "symbols/pe/pe_file.h"

// Set `file`, and zero the rest.
typedef struct {
    const PeFile *file;
    bool loaded;
    Buffer table; // x64's unwind table
    Buffer scratch;
} PeExtents;

// An address in the first part of the function that holds `address`, by which to look for its
// symbol. That is `address` itself, unless the compiler has split the function.
uint32_t pe_extents_home(PeExtents *extents, uint32_t address);

// Whether no other function is known to start after `start` and up to `address`.
bool pe_extents_may_reach(PeExtents *extents, uint32_t start, uint32_t address);
// The same, but where the module has no unwind table, the code must look like one function too.
bool pe_extents_reach(PeExtents *extents, uint32_t start, uint32_t address);

void pe_extents_free(PeExtents *extents);
