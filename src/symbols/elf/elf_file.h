// An open ELF file: its identity and its table of sections.
//
// Files are read, never mapped, so one that shrinks or is overwritten cannot raise SIGBUS.
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ELF_LONGEST_BUILD_ID = 64
};

typedef struct {
    uint8_t bytes[ELF_LONGEST_BUILD_ID];
    size_t size; // 0 if there is none
} BuildId;

typedef struct {
    int descriptor;
    char *path;              // where it was found, or NULL
    uint64_t size, modified; // when it was opened
    bool wide;               // 64-bit
    bool executable;         // a program, as opposed to a library
    BuildId build_id;
    uint64_t build_id_offset;
    GElf_Shdr *sections;
    size_t section_count;
    char *names;
    size_t names_size;
} ElfFile;

// Takes the descriptor over, and closes it on failure. Returns NULL unless it is a regular file
// in little-endian ELF. A descriptor of -1 is a failure, and `path` may be NULL.
ElfFile *elf_file_adopt(int descriptor, const char *path);
// The same, on a duplicate of the descriptor.
ElfFile *elf_file_borrow(int descriptor, const char *path);
// Accepts NULL.
void elf_file_close(ElfFile *file);

// These find only sections that have contents, and return NULL if there is none.
const GElf_Shdr *elf_file_section(const ElfFile *file, const char *name);
const GElf_Shdr *elf_file_section_of_type(const ElfFile *file, uint32_t type);

// Fails, and leaves zeros, unless the file still is what it was when it was opened.
bool elf_file_read(const ElfFile *file, uint64_t offset, void *bytes, size_t size);
// Returns a new copy of the section as stored, with a NUL after it, or NULL. Accepts NULL.
void *elf_file_read_section(const ElfFile *file, const GElf_Shdr *section);

bool elf_file_has_dwarf(const ElfFile *file);
bool elf_file_has_build_id(const ElfFile *file, const uint8_t *bytes, size_t size);
