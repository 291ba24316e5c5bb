// Records what heaps have already when the agent first sees them. Call these from within the agent.
#pragma once

#include "agent/target.h"

// The memory of a heap that no other thread knows yet.
void heap_walk_new(HANDLE heap);

// Names all heaps, and records their memory. `with_blocks` needs the gate closed, and records the
// blocks too. Returns false if it could not finish.
bool heap_walk_all(bool with_blocks);
