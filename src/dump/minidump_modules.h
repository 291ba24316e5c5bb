// The modules of a minidump, and the process's memory as a walk needs it: from the dump, or else
// from a module's file if that is of the same build.
#pragma once

#include "dump/minidump_file.h"
#include "unwind/pe_walk.h"

// Set the first two members.
typedef struct {
    MinidumpFile *file;
    bool is_32_bit;
    ARRAY_OF(struct MinidumpImage) images; // in order of address
    size_t open_files;
} MinidumpModules;

// Adds them to the dump too.
void minidump_modules_read(MinidumpModules *modules);
PeMemory minidump_modules_memory(MinidumpModules *modules);
// For a stack that has ended at this address: warns if that is for want of the module's file.
void minidump_modules_explain(MinidumpModules *modules, uint64_t address);
void minidump_modules_free(MinidumpModules *modules);
