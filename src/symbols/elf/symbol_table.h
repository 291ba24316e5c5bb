// The functions that ELF symbol tables name. Zero is an empty table.
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/range_index.h"

typedef struct {
    Elf64_Sym *symbols;
    size_t count;
    char *names;
    size_t names_size;
} SymbolList;

typedef struct {
    ARRAY_OF(SymbolList) lists;
    RangeIndex by_address; // built by the first search
    bool indexed;
} SymbolTable;

// Copies the file's SHT_SYMTAB or SHT_DYNSYM in, so that the file may be closed. Returns whether
// it has one. Accepts a NULL file. All additions come before the first search.
bool symbol_table_add(SymbolTable *table, const ElfFile *file, uint32_t type);
// Names the linker's stubs, which have no symbols, and in which CPU samples can fall.
void symbol_table_add_stubs(SymbolTable *table, const ElfFile *file);
// Adds the symbols that Fedora and its relatives pack into .gnu_debugdata.
void symbol_table_add_packed(SymbolTable *table, const ElfFile *file);

// The most public name of the function whose extent holds `address`, as stored, or NULL.
const char *symbol_table_find(SymbolTable *table, uint64_t address);
void symbol_table_free(SymbolTable *table);

// The name of a list's symbol if it defines a function, or else NULL.
const char *symbol_list_function(const SymbolList *list, size_t index);
