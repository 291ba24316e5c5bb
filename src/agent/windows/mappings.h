// The vm table: memory that is reserved or committed.
#pragma once

#include "agent/calls.h"

// Records, without a stack, the reservation of a heap that holds the address, and returns it.
CodeRange mappings_describe(uintptr_t heap, uintptr_t address);
