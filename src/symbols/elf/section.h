// The contents of a debug section, read and decompressed as they are needed.
//
// `bytes` spans the whole section from the start and never moves. What has not been loaded reads
// as zeros, and in a large section costs no memory.
#pragma once

#include "base/buffer.h"
#include "symbols/elf/elf_file.h"

// Zero is an absent section.
typedef struct {
    uint8_t *bytes;
    uint64_t size;
    struct SectionLoader *loader; // NULL when nothing more can be loaded
} Section;

// Opens .debug_NAME followed by `suffix`, or the old .zdebug_ form. The file must stay open until
// the section is wholly loaded or closed.
Section section_open(const ElfFile *file, const char *name, const char *suffix);
void section_close(Section *section);

// Loads up to `size` bytes at `offset`, and returns a cursor over them. A part that cannot be read
// stays zero.
Cursor section_load(Section *section, uint64_t offset, uint64_t size);
Cursor section_load_all(Section *section);
// Loads the string at `offset`. Returns NULL if that is outside the section.
const char *section_text(Section *section, uint64_t offset);
// Turns a pointer into the section into its offset; any other pointer gives one that is too large.
static inline uint64_t section_offset_of(const Section *section, const void *pointer) {
    return (uintptr_t)pointer - (uintptr_t)section->bytes;
}
