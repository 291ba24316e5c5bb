// Who this process is, through forks and pid namespaces.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Joins the recording. Returns false if there is none.
bool process_start(void);

// Whether `pid`, of this process or a child, is to be recorded after an exec.
bool process_follows(uint32_t pid);
// Whether pids mean to the collector what they mean to the caller, which may be a vfork child.
bool process_shares_pids(void);
// Makes the next event introduce the process anew. It must have only one thread.
void process_forget(void);
