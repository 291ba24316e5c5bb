// Opens the file behind a module of a running process.
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "symbols/symbol_file.h"
#include "wire/records.h"

// Keeps other mount namespaces, and the debug files in them, from vanishing with their processes.
// Zero is ready for use.
typedef struct {
    Map by_inode;
    ARRAY_OF(int) descriptors;
} HeldMounts;

void module_file_hold_mounts(HeldMounts *held, uint32_t pid);
void module_file_release_mounts(HeldMounts *held);

// `source->path` is where the process saw the file, and `name` what it was loaded by. Fills in the
// descriptors, the size and the date; the descriptor is -1 if the right file is out of reach.
void module_file_open(uint32_t pid, const WireModule *module, const char *name,
                      SymbolSource *source);

// Turns the system's description of a mapped file into its path, in place.
void module_file_clean_path(char *path);

// Whether the open file keeps a file system busy that someone might want to unmount.
bool module_file_pins_mount(int descriptor);
// Whether the program would notice if the file were opened while it runs on.
bool module_file_needs_wait(const char *path);
