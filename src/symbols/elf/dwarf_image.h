// Presents sections that lie anywhere in memory to libdw, as one ELF file.
#pragma once

#include <elfutils/libdw.h>

enum {
    IMAGE_MOST_SECTIONS = 8
};

typedef struct {
    const char *name; // without ".debug_"
    void *bytes;      // not copied, and may be filled in later
    size_t size;
} ImageSection;

typedef struct {
    Dwarf *dwarf; // NULL on failure
    Elf *elf;
    void *headers;
} DwarfImage;

DwarfImage dwarf_image_open(const ImageSection *sections, size_t count);
void dwarf_image_close(DwarfImage *image);
