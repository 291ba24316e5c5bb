#include "agent/linux/takeover.h"

#include "agent/linux/patch.h"
#include "agent/linux/startup.h"

#include <string.h>

enum {
    MOST_EXPORTS = 64
};

typedef struct {
    const char *name;
    uintptr_t original, hook;
} Export;

static Export exports[MOST_EXPORTS];
static size_t export_count;

static int list_exports(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size, (void)context;
    DynamicImage image;
    dynamic_open_module(&image, module);
    if (image.dynamic != _DYNAMIC)
        return 0;
    // Only the old kind of hash table says how many symbols there are.
    for (uint32_t index = 0; index < image.old_hash[1] && export_count < MOST_EXPORTS; index++) {
        const Elf64_Sym *symbol = &image.symbols[index];
        const char *name = image.strings + symbol->st_name;
        if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            dynamic_next(name) != 0)
            exports[export_count++] =
                (Export){name, dynamic_next(name), image.bias + symbol->st_value};
    }
    return 1;
}

static int take_definitions(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size, (void)context;
    DynamicImage image;
    dynamic_open_module(&image, module);
    Patcher patcher = {.module = module, .relocated = true};
    for (const Export *entry = exports; entry < exports + export_count; entry++) {
        Elf64_Sym *symbol = dynamic_find(&image, entry->name);
        if (symbol && image.bias + symbol->st_value == entry->original)
            patch_word(&patcher, &symbol->st_value, entry->hook - image.bias);
    }
    patch_finish(&patcher);
    return 0;
}

static uintptr_t hook_for(uintptr_t function, const char *name) {
    for (const Export *entry = exports; entry < exports + export_count; entry++)
        if (entry->original == function && strcmp(entry->name, name) == 0)
            return entry->hook;
    return 0;
}

static int take_references(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size, (void)context;
    patch_references(module, hook_for);
    return 0;
}

void takeover_functions(void) {
    dynamic_each_module(list_exports, NULL);
    // Definitions first, so that a lazy reference finds the hook whenever it is bound.
    dynamic_each_module(take_definitions, NULL);
    dynamic_each_module(take_references, NULL);
}

// Since glibc 2.32 the loader looks these up once, and keeps them in variables that have neither a
// name nor a relocation. Its calls are how the agent learns of loads and unloads.
static int take_loader_pointers(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size, (void)context;
    static const char *const names[] = {"malloc", "calloc", "realloc", "free"};
    const Elf64_Phdr *sealed = dynamic_segment(module, PT_GNU_RELRO);
    if (!sealed || dynamic_extent(module).start != startup.loader_code.start)
        return 0;
    uintptr_t *words = (uintptr_t *)((module->dlpi_addr + sealed->p_vaddr) / 8 * 8);
    Patcher patcher = {.module = module, .relocated = true};
    for (size_t index = 0; index < sealed->p_memsz / 8; index++) {
        for (size_t name = 0; name < COUNT_OF(names); name++) {
            uintptr_t hook = hook_for(words[index], names[name]);
            if (hook)
                patch_word(&patcher, &words[index], hook);
        }
    }
    patch_finish(&patcher);
    return 1;
}

void takeover_loader(void) {
    dynamic_each_module(take_loader_pointers, NULL);
}
