// All the DWARF of one module: finds the unit for an address, and what that unit says about it.
#pragma once

#include "symbols/dwarf_lines.h"
#include "symbols/elf/dwarf_scopes.h"
#include "symbols/elf/places.h"

typedef struct DebugInfo DebugInfo;

// Reads nothing yet. `common` is dwz's file or NULL. All arguments must outlive the result.
DebugInfo *debug_info_open(const ElfFile *file, const ElfFile *common, const Places *places);
// Accepts NULL.
void debug_info_close(DebugInfo *info);

// Sets `chain` as scopes_at does, and returns the line table to which its file numbers refer.
// Returns NULL, with an empty chain, if no unit covers the address.
LineTable *debug_info_at(DebugInfo *info, uint64_t address, DebugEntries *chain);
