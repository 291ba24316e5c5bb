#include "agent/linux/patch.h"

#include "wire/linux/syscall.h"

#include <sys/mman.h>

enum {
    PAGE = 4096,
    MOST_OPEN_BYTES = 4 << 20 // after mlockall, the kernel copies all that is made writable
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

// The symbols lie in the first segment. Opening a part of it would split its mapping for good, and
// /proc/self/map_files names the module's file by that mapping's ends. Code is left out: the
// program may have changed the protection of some.
static CodeRange pages_to_open(const struct dl_phdr_info *module, uintptr_t address) {
    const Elf64_Phdr *first = dynamic_segment(module, PT_LOAD);
    uintptr_t start = module->dlpi_addr + first->p_vaddr;
    if (first->p_flags == PF_R && address - start < first->p_memsz &&
        first->p_memsz <= MOST_OPEN_BYTES)
        return (CodeRange){start / PAGE * PAGE, start % PAGE + first->p_memsz};
    return (CodeRange){address / PAGE * PAGE, PAGE};
}

void patch_finish(Patcher *patcher) {
    if (patcher->open.size > 0)
        RAW(SYS_mprotect, patcher->open.start, patcher->open.size, patcher->protection);
    patcher->open.size = 0;
}

static bool make_writable(Patcher *patcher, uintptr_t address) {
    int protection = protection_at(patcher->module, address, patcher->relocated);
    if ((protection & PROT_WRITE) || code_range_holds(&patcher->open, address))
        return true;
    patch_finish(patcher);
    CodeRange pages = pages_to_open(patcher->module, address);
    if (RAW(SYS_mprotect, pages.start, pages.size, protection | PROT_WRITE) != 0)
        return false;
    patcher->open = pages;
    patcher->protection = protection;
    return true;
}

void patch_word(Patcher *patcher, uintptr_t *place, uintptr_t value) {
    if (make_writable(patcher, (uintptr_t)place))
        *place = value;
    else
        thread_report_blind_spot(WIRE_BLIND_REDIRECT);
}

static void patch_table(Patcher *patcher, const DynamicImage *image, const Elf64_Rela *table,
                        size_t first, size_t count, PatchChooser *choose) {
    for (size_t index = first; table && index < count; index++) {
        uint32_t type = ELF64_R_TYPE(table[index].r_info);
        uintptr_t *place = (uintptr_t *)(image->bias + table[index].r_offset);
        if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) ||
            (uintptr_t)place % sizeof *place != 0)
            continue;
        const Elf64_Sym *symbol = &image->symbols[ELF64_R_SYM(table[index].r_info)];
        uintptr_t replacement = choose(*place, image->strings + symbol->st_name);
        if (replacement)
            patch_word(patcher, place, replacement);
    }
}

void patch_references(const struct dl_phdr_info *module, PatchChooser *choose) {
    DynamicImage image;
    dynamic_open_module(&image, module);
    Patcher patcher = {.module = module, .relocated = true};
    // The relative relocations, which are most, come first and name no symbol.
    patch_table(&patcher, &image, dynamic_pointer(&image, DT_RELA),
                dynamic_value(&image, DT_RELACOUNT),
                dynamic_value(&image, DT_RELASZ) / sizeof(Elf64_Rela), choose);
    patch_table(&patcher, &image, dynamic_pointer(&image, DT_JMPREL), 0,
                dynamic_value(&image, DT_PLTRELSZ) / sizeof(Elf64_Rela), choose);
    patch_finish(&patcher);
}
