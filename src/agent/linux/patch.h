// Changes addresses in the tables of loaded modules.
#pragma once

#include "agent/linux/dynamic.h"

// Set the first two members, and leave the rest zero.
typedef struct {
    const struct dl_phdr_info *module;
    bool relocated; // whether the loader has sealed the module's relocated data yet
    CodeRange open; // pages that are writable for now
    int protection; // what they get back
} Patcher;

// Writes even where the module is read-only, or else reports a blind spot.
void patch_word(Patcher *patcher, uintptr_t *place, uintptr_t value);
// Call it after the last word.
void patch_finish(Patcher *patcher);

// Returns what is to stand for the function under this name, or 0 to leave it.
typedef uintptr_t PatchChooser(uintptr_t function, const char *name);

// Offers each reference of a relocated module to a symbol.
void patch_references(const struct dl_phdr_info *module, PatchChooser *choose);
