#pragma once

#include "record/arena.h"
#include "wire/windows/welcome.h"

#include <windows.h>

// Gives the process handles of its own, and fills in the welcome. Leaves none there on failure.
bool arena_share(const Arena *arena, HANDLE process, Welcome *welcome);
// Takes them back from a process whose agent has not answered.
void arena_unshare(HANDLE process, const Welcome *welcome);
