// How the door hands the arena to an agent.
#pragma once

#include "record/arena.h"

#include <sys/types.h>

// Returns a descriptor to send and then close, or -1 and a System V segment. Thread-safe.
int arena_share(const Arena *arena, int *segment);

bool arena_is_mapped_by(const Arena *arena, pid_t pid);
// Whether any other process has the arena mapped, even one that has never sent anything.
bool arena_in_use(const Arena *arena);
