// Looks tracepoints up. If tracefs is not mounted, it makes a mount that is attached nowhere, and
// so shows in no namespace.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Returns a descriptor of its root, or -1 without the rights.
int tracefs_open(void);

// `name` is as in "sched:sched_waking". Returns 0 if there is no such tracepoint.
uint64_t tracefs_id(int tracefs, const char *name);
// Where a field lies in the tracepoint's raw data. Returns 0 if it has none.
uint32_t tracefs_field(int tracefs, const char *name, const char *field);
