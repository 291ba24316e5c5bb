#include "agent/linux/patch.h"

#include "wire/linux/syscall.h"

#include <sys/mman.h>

enum {
    PAGE = 4096
};

static int protection_at(const struct dl_phdr_info *module, uintptr_t address, bool relocated) {
    int protection = PROT_READ;
    uintptr_t offset = address - module->dlpi_addr;
    for (size_t index = 0; index < module->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[index];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz)
            protection |= (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                          (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    const Elf64_Phdr *sealed = relocated ? dynamic_segment(module, PT_GNU_RELRO) : NULL;
    if (sealed && offset >= sealed->p_vaddr / PAGE * PAGE &&
        offset < (sealed->p_vaddr + sealed->p_memsz) / PAGE * PAGE)
        protection &= ~PROT_WRITE;
    return protection;
}

void patch_word(const struct dl_phdr_info *module, uintptr_t *place, uintptr_t value,
                bool relocated) {
    int protection = protection_at(module, (uintptr_t)place, relocated);
    uintptr_t page = (uintptr_t)place / PAGE * PAGE;
    if (protection & PROT_WRITE) {
        *place = value;
    } else if (RAW(SYS_mprotect, page, PAGE, protection | PROT_WRITE) == 0) {
        *place = value;
        RAW(SYS_mprotect, page, PAGE, protection);
    } else {
        thread_report_blind_spot(WIRE_BLIND_REDIRECT);
    }
}

static void patch_table(const struct dl_phdr_info *module, const DynamicImage *image,
                        const Elf64_Rela *table, size_t first, size_t count, PatchChooser *choose) {
    for (size_t index = first; table && index < count; index++) {
        uint32_t type = ELF64_R_TYPE(table[index].r_info);
        uintptr_t *place = (uintptr_t *)(image->bias + table[index].r_offset);
        if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) ||
            (uintptr_t)place % sizeof *place != 0)
            continue;
        const Elf64_Sym *symbol = &image->symbols[ELF64_R_SYM(table[index].r_info)];
        uintptr_t replacement = choose(*place, image->strings + symbol->st_name);
        if (replacement)
            patch_word(module, place, replacement, true);
    }
}

void patch_references(const struct dl_phdr_info *module, PatchChooser *choose) {
    DynamicImage image;
    dynamic_open_module(&image, module);
    // The relative relocations, which are most, come first and name no symbol.
    patch_table(module, &image, dynamic_pointer(&image, DT_RELA),
                dynamic_value(&image, DT_RELACOUNT),
                dynamic_value(&image, DT_RELASZ) / sizeof(Elf64_Rela), choose);
    patch_table(module, &image, dynamic_pointer(&image, DT_JMPREL), 0,
                dynamic_value(&image, DT_PLTRELSZ) / sizeof(Elf64_Rela), choose);
}
