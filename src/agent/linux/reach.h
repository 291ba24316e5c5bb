// Follows the calls of a function of the program, a few levels deep.
#pragma once

#include <link.h>
#include <stdbool.h>

// Whether they lead to the agent, and so to an allocator that is recorded anyway.
bool reach_finds_agent(const struct dl_phdr_info *program, uintptr_t function);
