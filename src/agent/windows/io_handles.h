// Finds the key of what a handle leads to. Call these between locals_enter_agent and its end.
#pragma once

#include "agent/target.h"
#include "wire/io.h"

typedef struct {
    uint64_t key;
    bool may_change; // a socket is yet to get its addresses
} Described;

Described io_handles_find(HANDLE handle, bool is_socket);
// For a file that could not be opened.
uint64_t io_handles_name_path(const OBJECT_ATTRIBUTES *attributes);

// These two are safe anywhere. The first returns 0 for a handle that has not been described.
uint64_t io_handles_recall(HANDLE handle);
void io_handles_forget(HANDLE handle);
