// Reads the functions of the running executable from its file, or from its separate debug file.
#pragma once

#include "agent/linux/dynamic.h"

typedef struct {
    const char *bytes;
    size_t size;
} FilePiece;

typedef struct {
    const struct dl_phdr_info *program;
    FilePiece symbols, names;
    bool is_stripped; // it has only the exported symbols, or none
} ProgramSymbols;

// A file that cannot be read has no symbols. `program` must last until the close.
void program_symbols_open(ProgramSymbols *symbols, const struct dl_phdr_info *program);
void program_symbols_close(ProgramSymbols *symbols);

static inline size_t program_symbols_count(const ProgramSymbols *symbols) {
    return symbols->symbols.size / sizeof(Elf64_Sym);
}

// Returns the name and sets `code`, or returns NULL if that symbol is no function of the program.
const char *program_symbols_function(const ProgramSymbols *symbols, size_t index, CodeRange *code);
