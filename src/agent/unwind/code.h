// What the unwinder needs to know of the loaded code. Each system implements it.
#pragma once

#include "agent/unwind/unwind.h"

// Returns whether a module holds `address`, and its unwind table, which may be NULL. The collector
// has been told of that module by then, through the ring of the unwinder's thread.
bool code_find_table(Unwinder *unwinder, uintptr_t address, const uint8_t **table);
