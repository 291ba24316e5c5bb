// What the collector finds out about a process's I/O from outside. `pid` may be 0 for unknown.
#pragma once

#include "wire/io.h"

#include <stdbool.h>

// Whether any of its threads may have a seccomp filter that heaptape itself does not have.
bool io_outside_is_filtered(uint32_t pid);
// Fills in a zeroed object, and a zeroed name. Where the descriptor cannot be looked at, the answer
// is WIRE_UNANSWERED.
WireAnswer io_outside_describe(uint32_t pid, int descriptor, WireObject *object,
                               char name[WIRE_MAX_PATH]);
// Whether it has mapped the queues of an io_uring.
bool io_outside_has_queues(uint32_t pid);
