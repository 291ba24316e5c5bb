// Tells the collector of each executable and library when a stack first passes through it.
#pragma once

#include "agent/thread.h"

#include <link.h>

void modules_start(void);
const struct dl_phdr_info *modules_program(void);

// For a new process: the program itself, and after a fork all that the parent had announced.
void modules_announce_all(AgentThread *thread);

// The loader is freeing this block. If it is a module's link map, that module has been unloaded.
// This sees every unload, by dlclose or from inside the C library, before another load can start.
void modules_note_loader_free(const void *block);
