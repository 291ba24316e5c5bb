// The memory of another process, and the modules in it. The process may change or end at any time,
// so every read can fail.
#pragma once

#include "base/memory.h"

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum {
    REMOTE_OTHER,
    REMOTE_LIBC,
    REMOTE_LOADER,
    REMOTE_ALLOCATOR,
    REMOTE_AGENT
} RemoteKind;

typedef struct {
    uint64_t start, end;
    uint64_t header; // where the start of the same file is mapped, or 0
    uint64_t inode;
    bool executable, is_guard, is_main_stack, is_agent;
} RemoteRegion;

typedef struct {
    uint64_t header, inode, bias, entry;
    RemoteKind kind;
    bool is_program;
    uint64_t symbols, strings, gnu_hash, old_hash;
    // The segment with the unwind tables, and a copy of it once that is needed.
    uint64_t table, segment, segment_size;
    uint8_t *copy;
} RemoteModule;

typedef struct {
    pid_t thread;
    int memory;
    uint64_t program_entry;
    ARRAY_OF(RemoteRegion) regions;
    ARRAY_OF(RemoteModule *) modules;
} Remote;

// It stays with the program that runs now, and reads nothing after an exec. A failure sets errno.
// Call remote_close whatever the outcome.
bool remote_open(Remote *remote, pid_t thread);
void remote_close(Remote *remote);
// Reads the list of regions anew. Modules stay valid.
void remote_refresh(Remote *remote);

bool remote_read(const Remote *remote, uint64_t address, void *bytes, size_t size);
bool remote_write(const Remote *remote, uint64_t address, const void *bytes, size_t size);

// These return NULL if there is none.
const RemoteRegion *remote_region(const Remote *remote, uint64_t address);
RemoteModule *remote_module_at(Remote *remote, uint64_t code_address);
// Of several, the one that was most likely loaded first.
RemoteModule *remote_module_of_kind(Remote *remote, RemoteKind kind);

// Finds a dynamic symbol that the module defines.
bool remote_symbol(const Remote *remote, const RemoteModule *module, const char *name,
                   Elf64_Sym *symbol);
// Its address, or 0.
uint64_t remote_function(const Remote *remote, const RemoteModule *module, const char *name);
// The address of these bytes in the module's code, or 0.
uint64_t remote_find_code(const Remote *remote, const RemoteModule *module, const void *bytes,
                          size_t size);
// A copy of .eh_frame_hdr amid its segment, or NULL. CFI_SLACK zeros follow the segment.
const uint8_t *remote_unwind_table(const Remote *remote, RemoteModule *module);
