#include "symbols/elf/dwarf_image.h"

#include "base/memory.h"

#include <stdio.h>

enum {
    FIRST_SECTION = 2, // after the null section and the names
    NAME_SIZE = 24,
};

// A whole ELF file whose debug sections are empty.
typedef struct {
    Elf64_Ehdr file;
    Elf64_Shdr sections[FIRST_SECTION + IMAGE_MOST_SECTIONS];
    char names[FIRST_SECTION + IMAGE_MOST_SECTIONS][NAME_SIZE];
} Headers;

static Headers *make_headers(const ImageSection *sections, size_t count) {
    Headers *headers = memory_zeroed(1, sizeof *headers);
    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shoff = offsetof(Headers, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (Elf64_Half)(FIRST_SECTION + count),
        .e_shstrndx = 1,
    };
    headers->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                        .sh_offset = offsetof(Headers, names),
                                        .sh_size = sizeof headers->names};
    for (size_t index = 0; index < count; index++) {
        size_t number = FIRST_SECTION + index;
        snprintf(headers->names[number], NAME_SIZE, ".debug_%s", sections[index].name);
        headers->sections[number] =
            (Elf64_Shdr){.sh_name = (Elf64_Word)(number * NAME_SIZE), .sh_type = SHT_PROGBITS};
    }
    return headers;
}

// libdw's own handler exits with 1.
__attribute__((noreturn)) static void run_out_of_memory(void) {
    memory_exhausted();
}

DwarfImage dwarf_image_open(const ImageSection *sections, size_t count) {
    DwarfImage image = {.headers = make_headers(sections, count)};
    image.elf = elf_memory(image.headers, sizeof(Headers));
    for (size_t index = 0; index < count; index++) {
        // libelf lets a program point a section's data at a buffer of its own.
        Elf_Data *data = elf_getdata(elf_getscn(image.elf, FIRST_SECTION + index), NULL);
        if (!data)
            return image;
        data->d_buf = sections[index].bytes;
        data->d_size = sections[index].size;
    }
    image.dwarf = dwarf_begin_elf(image.elf, DWARF_C_READ, NULL);
    if (image.dwarf)
        dwarf_new_oom_handler(image.dwarf, run_out_of_memory);
    return image;
}

void dwarf_image_close(DwarfImage *image) {
    dwarf_end(image->dwarf);
    elf_end(image->elf);
    free(image->headers);
    *image = (DwarfImage){0};
}
