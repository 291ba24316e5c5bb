// What symbol_file.h and module_probe.h promise, for ELF modules. Only Linux reads them.
#pragma once

#include "symbols/symbol_file.h"

typedef struct ElfSymbols ElfSymbols;

ElfSymbols *elf_symbols_open(const SymbolSource *source, const SymbolSearch *search, Error *error);
size_t elf_symbols_lookup(ElfSymbols *file, uint64_t address, const SourceFrame **frames);
// Accepts NULL.
void elf_symbols_close(ElfSymbols *file);

bool elf_probe_has_build_id(int descriptor, const uint8_t *build_id, size_t size);
const char *elf_probe_allocator(int descriptor);
