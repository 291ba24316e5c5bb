// Who this process is, through forks and pid namespaces.
#pragma once

#include "wire/arena.h"

#include <stdbool.h>

// Call it once, before the rest.
void process_prepare(void);
// Joins a recording, whose collector knows this process as `outer_pid`. Returns false on failure.
bool process_join(WireHeader *header, uint32_t outer_pid);

// Whether `pid`, of this process or a child, is to be recorded after an exec.
bool process_follows(uint32_t pid);
// Whether pids mean to the collector what they mean to the caller, which may be a vfork child.
bool process_shares_pids(void);
// Makes the next event introduce the process anew. It must have only one thread.
void process_forget(void);
