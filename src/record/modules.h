// Which code each process has loaded, and the tape's frame for each return address in it.
#pragma once

#include "record/generated.h"
#include "record/module_file.h"
#include "record/symbolizer.h"
#include "record/warnings.h"
#include "wire/arena.h"

#define MODULES_HIDDEN_FRAME TAPE_NONE

typedef struct {
    uint64_t start, end, bias;
    uint32_t module; // TAPE_NONE for the agent
} Mapping;

// The code of one process, in order of address. Zero is empty; free `items` afterwards.
typedef ARRAY_OF(Mapping) AddressSpace;

typedef struct {
    Map frames;     // by offset
    uint32_t users; // mappings in running processes
    bool open, pins_mount, idle;
    bool is_vdso; // most of it has no names, and no file would give them
    uint64_t key, idle_since;
} Module;

// Set the first four members, and leave the rest zero.
typedef struct {
    TapeWriter *writer;
    Symbolizer *symbolizer;
    Warnings *warnings;
    WireHeader *header;
    StringPool identities; // the number of each is that of its module, plus 1
    ARRAY_OF(Module) all;
    ARRAY_OF(uint32_t) idle; // those that are open, and may have no user
    GeneratedList generated;
    Map with_allocator; // the modules that have been warned of for theirs
    HeldMounts mounts;
} Modules;

void modules_free(Modules *modules);

// Returns the tape's module for what an agent announced, or TAPE_NONE for the agent itself.
// `path` may be changed.
uint32_t modules_identify(Modules *modules, uint32_t pid, const WireModule *module, char *path,
                          const char *name);

// For code whose frames the caller adds and names.
uint32_t modules_add_fileless(Modules *modules, const char *path);

// Returns MODULES_HIDDEN_FRAME for the agent's own code.
uint32_t modules_frame(Modules *modules, const AddressSpace *space, Generated *generated,
                       uint64_t address);

bool modules_is_mapped(const AddressSpace *space, const Mapping *mapping);
// Replaces whatever overlaps it.
void modules_map(Modules *modules, AddressSpace *space, const Mapping *mapping);
void modules_unmap(Modules *modules, AddressSpace *space, uint64_t start, uint64_t end);

// Closes the files that no process uses. One that would keep a file system from being unmounted
// goes at once; the rest get a moment, since a build runs the same few programs again and again.
void modules_close_idle(Modules *modules, uint64_t time);
