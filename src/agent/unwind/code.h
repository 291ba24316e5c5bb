// What unwinding by .eh_frame needs to know of the loaded code.
#pragma once

#include "agent/unwind/unwind.h"

// Returns whether a module holds `address`, and its unwind table. The collector
// has been told of that module by then, through the ring of the unwinder's thread.
bool code_find_table(Unwinder *unwinder, uintptr_t address, CfiTable *table);

// Whether `address` is in the system's loader. Its entry point has no unwind information, and is
// the outermost frame while libraries are initialised.
bool code_is_loader(uintptr_t address);
