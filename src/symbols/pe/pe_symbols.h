// What symbol_file.h promises, for Windows modules: from a PDB, DWARF, COFF symbols or exports.
#pragma once

#include "symbols/pe/identity.h"

typedef struct PeSymbols PeSymbols;

PeSymbols *pe_symbols_open(const SymbolSource *source, const PeIdentity *identity,
                           const SymbolSearch *search, Error *error);
size_t pe_symbols_lookup(PeSymbols *file, uint64_t address, const SourceFrame **frames);
const char *pe_symbols_remark(const PeSymbols *file);
// Accepts NULL.
void pe_symbols_close(PeSymbols *file);
