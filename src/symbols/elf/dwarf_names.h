// The names of functions that DWARF describes.
#pragma once

#include "base/string_pool.h"
#include "symbols/elf/dwarf_store.h"

// Keeps each name that it has made. Zero is an empty cache.
typedef struct {
    StringPool texts;
    Map by_position; // from the address of an entry or a symbol to a number in `texts`
} Names;

// Both return text that lives as long as the cache.
// For a function or an inlined call: its demangled linkage name or, lacking that, its name after
// those of the scopes around it. NULL if it has neither.
const char *names_of_entry(Names *names, DebugEntry *entry);
// For a symbol, which must stay at its address.
const char *names_of_symbol(Names *names, const char *symbol);

// Whether the entry has a mangled linkage name, and so a name with nothing missing.
bool names_is_mangled(DebugEntry *entry);

void names_free(Names *names);
