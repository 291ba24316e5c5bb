// The memory of a sampled process, as a walk needs it. Pages of modules are read once, and a stack
// from a copy. No guard page is ever touched. For the sweeping thread.
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "unwind/pe_walk.h"

#include <windows.h>

enum {
    REMOTE_MOST_STACK = 256 << 10, // bytes above the stack pointer
    REMOTE_MOST_PAGES = 4096       // for each process
};

// Addresses that were readable when last asked. Zero is none.
typedef struct {
    uint64_t start, end;
} RemoteRange;

typedef struct {
    uint64_t address;
    size_t size;
    uint8_t bytes[REMOTE_MOST_STACK];
} RemoteStack;

typedef struct {
    uint32_t address;
    uint8_t meaning; // see waits.c
} RemoteExport;

typedef struct {
    PeImage image;
    char name[16]; // by which it exports, in lower case; may be empty or cut short
    bool exports_read;
    ARRAY_OF(RemoteExport) exports;
} RemoteModule;

// Set `process`, then call remote_init.
typedef struct {
    HANDLE process;
    RemoteStack *stack; // borrowed
    bool reads_spare_guards;
    ARRAY_OF(RemoteModule *) modules;
    Map by_grain; // the index plus 1, or UINT32_MAX for no module
    ARRAY_OF(uint8_t *) pages;
    Map by_page; // the index plus 1
} Remote;

void remote_init(Remote *remote, RemoteStack *stack);
PeMemory remote_memory(Remote *remote);
// Returns NULL for an address in no module.
RemoteModule *remote_module_at(Remote *remote, uint64_t address);
// Reads the process itself, and no copy.
bool remote_read_live(const Remote *remote, uint64_t address, void *bytes, size_t size);
// Reads a string in a module. Gives as much as fits and can be read.
void remote_read_text(Remote *remote, uint64_t address, char *text, size_t room);

// Replaces the copy of a stack. `known` belongs to the thread, and spares most calls a query.
void remote_copy_stack(Remote *remote, uint64_t sp, RemoteRange *known);

// Frees all that it has read. Call it too when modules have come or gone.
void remote_forget(Remote *remote);
