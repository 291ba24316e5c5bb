#include "agent/linux/dynamic.h"

#include "agent/system.h"

#include <string.h>

#define LIBC_SIGN "gnu_get_libc_version"

enum {
    VERSION_HIDDEN = 0x8000
};

uintptr_t dynamic_value(const DynamicImage *image, int64_t tag) {
    for (const Elf64_Dyn *entry = image->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

void *dynamic_pointer(const DynamicImage *image, int64_t tag) {
    // The loader adds the bias in place, except where the section is read-only.
    uintptr_t value = dynamic_value(image, tag);
    return (void *)(value != 0 && value < image->bias ? value + image->bias : value);
}

// `dynamic` may be NULL.
static void open_image(DynamicImage *image, uintptr_t bias, const Elf64_Dyn *dynamic) {
    *image = (DynamicImage){.bias = bias, .dynamic = dynamic};
    image->symbols = dynamic_pointer(image, DT_SYMTAB);
    image->strings = dynamic_pointer(image, DT_STRTAB);
    image->versions = dynamic_pointer(image, DT_VERSYM);
    image->gnu_hash = dynamic_pointer(image, DT_GNU_HASH);
    image->old_hash = dynamic_pointer(image, DT_HASH);
}

static bool defines(const DynamicImage *image, uint32_t index, const char *name, bool hidden) {
    const Elf64_Sym *symbol = &image->symbols[index];
    return symbol->st_shndx != SHN_UNDEF &&
           (image->versions && (image->versions[index] & VERSION_HIDDEN)) == hidden &&
           strcmp(image->strings + symbol->st_name, name) == 0;
}

static Elf64_Sym *find_by_gnu_hash(const DynamicImage *image, const char *name, bool hidden) {
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint32_t bucket_count = image->gnu_hash[0], first_symbol = image->gnu_hash[1];
    // Most names are absent, which the table's Bloom filter tells from one word.
    const uint64_t *filter = (const uint64_t *)(image->gnu_hash + 4);
    uint32_t filter_words = image->gnu_hash[2];
    if (filter_words > 0 && !(filter[hash / 64 & (filter_words - 1)] >> hash % 64 & 1))
        return NULL;
    const uint32_t *buckets = (const uint32_t *)(filter + filter_words);
    const uint32_t *chain = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index != 0; index++) {
        uint32_t link = chain[index - first_symbol];
        if ((link | 1) == (hash | 1) && defines(image, index, name, hidden))
            return &image->symbols[index];
        if (link & 1)
            break;
    }
    return NULL;
}

static Elf64_Sym *find_by_old_hash(const DynamicImage *image, const char *name, bool hidden) {
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t bucket_count = image->old_hash[0];
    const uint32_t *buckets = image->old_hash + 2, *chain = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index != 0;
         index = chain[index])
        if (defines(image, index, name, hidden))
            return &image->symbols[index];
    return NULL;
}

Elf64_Sym *dynamic_find(const DynamicImage *image, const char *name) {
    if (!image->symbols || !image->strings || !(image->gnu_hash || image->old_hash))
        return NULL;
    __typeof__(find_by_gnu_hash) *find = image->gnu_hash ? find_by_gnu_hash : find_by_old_hash;
    Elf64_Sym *symbol = find(image, name, false);
    // glibc's debugging allocator has only versions that are not the default.
    return symbol ? symbol : find(image, name, true);
}

uintptr_t dynamic_address(const DynamicImage *image, const Elf64_Sym *symbol) {
    if (!symbol)
        return 0;
    uintptr_t address = image->bias + symbol->st_value;
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((uintptr_t(*)(void))address)()
                                                           : address;
}

CodeRange dynamic_code(const DynamicImage *image, const char *name) {
    const Elf64_Sym *symbol = dynamic_find(image, name);
    return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC
               ? (CodeRange){image->bias + symbol->st_value, symbol->st_size}
               : (CodeRange){0, 0};
}

bool dynamic_agent_is_late(void) {
    for (const struct link_map *module = _r_debug.r_map; module && module->l_ld != _DYNAMIC;
         module = module->l_next) {
        DynamicImage image;
        open_image(&image, module->l_addr, module->l_ld);
        if (dynamic_is_libc(&image))
            return true;
    }
    return false;
}

uintptr_t dynamic_next(const char *name) {
    const struct link_map *module = _r_debug.r_map;
    // A late agent stands in for the first library, as if it had been preloaded.
    for (bool late = dynamic_agent_is_late(); !late && module && module->l_ld != _DYNAMIC;)
        module = module->l_next;
    while (module && (module = module->l_next) != NULL) {
        if (module->l_ld == _DYNAMIC)
            continue;
        DynamicImage image;
        open_image(&image, module->l_addr, module->l_ld);
        const Elf64_Sym *symbol = dynamic_find(&image, name);
        if (symbol)
            return dynamic_address(&image, symbol);
    }
    return dynamic_in_libc(name);
}

bool dynamic_is_libc(const DynamicImage *image) {
    return dynamic_find(image, LIBC_SIGN) != NULL;
}

// Opens the first module that defines `sign`, unless `image` is open already.
static const DynamicImage *open_by_sign(DynamicImage *image, const char *sign) {
    for (const struct link_map *module = _r_debug.r_map; module && !image->dynamic;
         module = module->l_next) {
        DynamicImage candidate;
        open_image(&candidate, module->l_addr, module->l_ld);
        if (dynamic_find(&candidate, sign))
            *image = candidate;
    }
    return image;
}

const DynamicImage *dynamic_libc(void) {
    static DynamicImage libc;
    return open_by_sign(&libc, LIBC_SIGN);
}

uintptr_t dynamic_in_libc(const char *name) {
    static DynamicImage libpthread; // part of the C library since glibc 2.34
    const DynamicImage *image = dynamic_libc();
    if (!dynamic_find(image, name))
        image = open_by_sign(&libpthread, "__pthread_get_minstack");
    return dynamic_address(image, dynamic_find(image, name));
}

static struct {
    _Atomic(const void *) user; // its ThreadLocal
    struct dl_phdr_info *modules;
    size_t count, room;
} frozen;

static int freeze_module(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size, (void)context;
    if (frozen.count == frozen.room)
        return 1;
    frozen.modules[frozen.count++] = *module;
    return 0;
}

void dynamic_freeze_modules(void) {
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next)
        frozen.room++;
    frozen.modules = system_allocate(frozen.room * sizeof *frozen.modules);
    if (!frozen.modules)
        return;
    // The page faults are better taken outside the lock.
    memset(frozen.modules, 0, frozen.room * sizeof *frozen.modules);
    if (dynamic_each_module(freeze_module, NULL) == 0)
        frozen.user = &thread_local_state;
}

void dynamic_thaw_modules(void) {
    frozen.user = NULL;
}

int dynamic_each_module(DynamicVisitor *visit, void *context) {
    if (frozen.user == &thread_local_state) {
        int result = 0;
        for (size_t index = 0; index < frozen.count && result == 0; index++)
            result = visit(&frozen.modules[index], sizeof *frozen.modules, context);
        return result;
    }
    static __typeof__(dl_iterate_phdr) *iterate;
    if (!iterate)
        DYNAMIC_SET(iterate, dynamic_in_libc("dl_iterate_phdr"));
    return iterate ? iterate(visit, context) : 0;
}

const Elf64_Phdr *dynamic_segment(const struct dl_phdr_info *module, uint32_t type) {
    for (size_t index = 0; index < module->dlpi_phnum; index++)
        if (module->dlpi_phdr[index].p_type == type)
            return &module->dlpi_phdr[index];
    return NULL;
}

void dynamic_open_module(DynamicImage *image, const struct dl_phdr_info *module) {
    const Elf64_Phdr *segment = dynamic_segment(module, PT_DYNAMIC);
    open_image(image, module->dlpi_addr,
               segment ? (const Elf64_Dyn *)(module->dlpi_addr + segment->p_vaddr) : NULL);
}

bool dynamic_is_code(const struct dl_phdr_info *module, CodeRange range) {
    for (size_t index = 0; index < module->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[index];
        uintptr_t offset = range.start - module->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X) &&
            offset < segment->p_filesz && range.size <= segment->p_filesz - offset)
            return true;
    }
    return false;
}

CodeRange dynamic_extent(const struct dl_phdr_info *module) {
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (size_t index = 0; index < module->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[index];
        if (segment->p_type == PT_LOAD) {
            start = MIN_OF(start, segment->p_vaddr);
            end = MAX_OF(end, segment->p_vaddr + segment->p_memsz);
        }
    }
    return end > start ? (CodeRange){module->dlpi_addr + start, end - start} : (CodeRange){0, 0};
}

static int take_extent_if_around(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    CodeRange *found = context, extent = dynamic_extent(module);
    if (!code_range_holds(&extent, found->start))
        return 0;
    *found = extent;
    return 1;
}

CodeRange dynamic_extent_around(uintptr_t address) {
    CodeRange found = {address, 0};
    dynamic_each_module(take_extent_if_around, &found);
    return found;
}
