// The loaded modules. Any thread may look them up at any time, without the loader's lock.
#pragma once

#include "agent/calls.h"

extern CodeRange modules_agent, modules_ntdll;

// Lists the modules, and follows them from now on. Call it once, with the loader's lock.
void modules_start(uintptr_t agent_base);
void modules_announce_all(AgentThread *thread);

// Returns 0, or an empty name, if no module holds the address.
uintptr_t modules_base_at(uintptr_t address);
const char *modules_name_at(uintptr_t address);

// Whether the module is kernel32 or kernelbase.
bool modules_is_kernel(uintptr_t base);
// Whether the function is one at which the system starts a thread.
bool modules_starts_threads(uintptr_t function);
