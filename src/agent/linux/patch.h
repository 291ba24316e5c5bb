// Changes addresses in the tables of loaded modules.
#pragma once

#include "agent/linux/dynamic.h"

// Writes even where the module is read-only, or else reports a blind spot. `relocated` says whether
// the loader has sealed the module's relocated data yet.
void patch_word(const struct dl_phdr_info *module, uintptr_t *place, uintptr_t value,
                bool relocated);

// Returns what is to stand for the function under this name, or 0 to leave it.
typedef uintptr_t PatchChooser(uintptr_t function, const char *name);

// Offers each reference of a relocated module to a symbol.
void patch_references(const struct dl_phdr_info *module, PatchChooser *choose);
