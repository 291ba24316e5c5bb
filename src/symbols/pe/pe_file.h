// The headers of a Windows executable or DLL, of 32 or 64 bits. Addresses are relative to its base.
#pragma once

#include "symbols/bytes.h"
#include "symbols/pe/identity.h"

typedef struct {
    char name[24];
    uint32_t address, size;
    uint32_t file_offset, file_size; // of the part that is in the file, without padding
    bool is_code;
} PeSection;

typedef struct {
    uint32_t address, size;
} PeDirectory;

enum {
    PE_MACHINE_X86 = 0x14c,
    PE_MACHINE_X64 = 0x8664,
    PE_SYMBOL_SIZE = 18,
};

typedef struct {
    int descriptor;
    uint64_t size;
    PeIdentity identity;
    char *pdb_path; // where the linker wrote it; NULL if the module names none
    uint16_t machine;
    bool is_64_bit;
    uint64_t base; // the preferred one, which DWARF's addresses include
    ARRAY_OF(PeSection) sections;
    PeDirectory exports, functions;
    uint32_t symbols_offset, symbol_count; // COFF's table, which its strings follow
} PeFile;

// Borrows the descriptor until the close. Returns NULL for a file of another kind.
PeFile *pe_file_open(int descriptor);
// Accepts NULL.
void pe_file_close(PeFile *file);

// Both return NULL if there is none.
const PeSection *pe_file_section_at(const PeFile *file, uint32_t address);
const PeSection *pe_file_section_named(const PeFile *file, const char *name);

// These replace the buffer's contents with up to `size` bytes: fewer at the end of the file or the
// section, and none if they cannot be read.
Cursor pe_file_read(const PeFile *file, uint64_t offset, uint64_t size, Buffer *buffer);
// `section` may be NULL.
Cursor pe_file_read_section(const PeFile *file, const PeSection *section, uint64_t offset,
                            uint64_t size, Buffer *buffer);
Cursor pe_file_read_address(const PeFile *file, uint32_t address, uint64_t size, Buffer *buffer);
