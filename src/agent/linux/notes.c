#include "agent/linux/notes.h"

#include "agent/system.h"

#include <string.h>

static const uint8_t *search(const uint8_t *note, const Elf64_Phdr *segment, const char *owner,
                             uint32_t type, size_t *size) {
    const uint8_t *end = note + segment->p_filesz;
    size_t alignment = segment->p_align == 8 ? 8 : 4, owner_size = strlen(owner) + 1;
    while (note + sizeof(Elf64_Nhdr) <= end) {
        const Elf64_Nhdr *header = (const Elf64_Nhdr *)note;
        const uint8_t *bytes =
            note + ((sizeof *header + header->n_namesz + alignment - 1) & -alignment);
        *size = header->n_descsz;
        if (header->n_type == type && header->n_namesz == owner_size && bytes + *size <= end &&
            strncmp((const char *)(header + 1), owner, owner_size) == 0)
            return bytes;
        note = bytes + ((*size + alignment - 1) & -alignment);
    }
    return NULL;
}

const uint8_t *notes_find(const struct dl_phdr_info *module, const char *owner, uint32_t type,
                          size_t *size) {
    const uint8_t *found = NULL;
    for (size_t index = 0; index < module->dlpi_phnum && !found; index++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[index];
        uintptr_t address = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_NOTE && system_readable(address))
            found = search((const uint8_t *)address, segment, owner, type, size);
    }
    return found;
}
