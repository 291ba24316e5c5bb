// Finds the files that describe a module, and proves that each belongs to it.
#pragma once

#include "symbols/elf/places.h"

// The module itself or a copy of it, or NULL. `saw_another` tells whether a different file was met.
ElfFile *locate_module(const Places *places, const SymbolSource *source, bool *saw_another);

// A separate file with DWARF or, failing that, with a symbol table; or NULL. `module` may be NULL.
ElfFile *locate_debug_file(const Places *places, const SymbolSource *source, const ElfFile *module,
                           const SymbolSearch *search);

// The file into which dwz moved what `debug` shares with others, or NULL.
ElfFile *locate_common_file(const Places *places, const ElfFile *debug, const SymbolSearch *search);
