// Hooks Winsock, which the agent never loads itself, and which may come and go at any time.
#pragma once

#include "agent/target.h"
#include "wire/io.h"

// Call both with the loader's lock. The first hooks the Winsock at `base`, unless that is 0 or it
// has done so. It returns why that has failed, or NULL.
const char *io_sockets_hook(uintptr_t base);
void io_sockets_note_unload(uintptr_t base);

// Fills in a zeroed object, or returns false and leaves it so if the handle is no socket.
bool io_sockets_describe(HANDLE handle, WireObject *object, bool *lasts);
