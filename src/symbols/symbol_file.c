#include "symbols/symbol_file.h"

#include "symbols/elf_symbols.h"
#include "symbols/pe/pe_symbols.h"

// One of the two is NULL.
struct SymbolFile {
    ElfSymbols *elf;
    PeSymbols *pe;
};

SymbolFile *symbol_file_open(const SymbolSource *source, const SymbolSearch *search, Error *error) {
    static const SymbolSearch nowhere_else = {0};
    search = search ? search : &nowhere_else;
    SymbolFile opened = {0};
    PeIdentity identity;
    if (pe_identity_decode(&identity, source->build_id, source->build_id_size))
        opened.pe = pe_symbols_open(source, &identity, search, error);
    else
        opened.elf = elf_symbols_open(source, search, error);
    if (!opened.pe && !opened.elf)
        return NULL;
    SymbolFile *file = memory_zeroed(1, sizeof *file);
    *file = opened;
    return file;
}

size_t symbol_file_lookup(SymbolFile *file, uint64_t address, const SourceFrame **frames) {
    return file->pe ? pe_symbols_lookup(file->pe, address, frames)
                    : elf_symbols_lookup(file->elf, address, frames);
}

const char *symbol_file_remark(const SymbolFile *file) {
    return file->pe ? pe_symbols_remark(file->pe) : NULL;
}

void symbol_file_close(SymbolFile *file) {
    if (!file)
        return;
    pe_symbols_close(file->pe);
    elf_symbols_close(file->elf);
    free(file);
}
