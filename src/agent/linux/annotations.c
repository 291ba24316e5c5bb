#include "agent/linux/annotations.h"

#include "agent/annotations.h"
#include "agent/linux/notes.h"

#include <stdbool.h>
#include <string.h>

enum {
    HOOK_NOTE = 1
};

static void hook(unsigned what, const char *name, const void *block, size_t size) {
    annotations_send(what, name, block, size, __builtin_frame_address(0));
}

static bool is_writable(const struct dl_phdr_info *module, uintptr_t address) {
    for (size_t index = 0; index < module->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[index];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) &&
            address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

void annotations_connect(const struct dl_phdr_info *module) {
    size_t size;
    const uint8_t *note = notes_find(module, "heaptape", HOOK_NOTE, &size);
    uintptr_t distance;
    if (!note || size != sizeof distance)
        return;
    memcpy(&distance, note, sizeof distance);
    uintptr_t place = (uintptr_t)note + distance;
    if (is_writable(module, place))
        *(AnnotationHook *volatile *)place = hook;
}
