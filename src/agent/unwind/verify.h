// The test mode that compares every stack with the system's unwinder. Each system implements it.
#pragma once

#include "agent/unwind/unwind.h"

// Compares the stack that was just committed, and counts the outcome in the arena's header.
void verify_stack(Unwinder *unwinder);
