#include "record/linux/attach/remote.h"

#include "agent/unwind/cfi.h"
#include "record/linux/attach/target.h"
#include "wire/linux/hello.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// Limits on what a damaged module can make heaptape read.
enum {
    MOST_SEGMENTS = 64,
    MOST_DYNAMIC_ENTRIES = 1024,
    LONGEST_CHAIN = 4096,
    LARGEST_COPY = 1 << 30
};

bool remote_read(const Remote *remote, uint64_t address, void *bytes, size_t size) {
    return pread(remote->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool remote_write(const Remote *remote, uint64_t address, const void *bytes, size_t size) {
    return pwrite(remote->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static char *skip_word(char *text) {
    text += strspn(text, " ");
    return text + strcspn(text, " ");
}

// START-END PERMISSIONS OFFSET DEVICE INODE NAME
static void add_region(Remote *remote, char *line, RemoteRegion *first_of_file) {
    RemoteRegion region = {.start = strtoull(line, &line, 16)};
    region.end = strtoull(line + 1, &line, 16);
    region.executable = line[3] == 'x';
    region.is_guard = strncmp(line + 1, "---", 3) == 0;
    uint64_t offset = strtoull(skip_word(line), &line, 16);
    region.inode = strtoull(skip_word(line), &line, 10);
    line += strspn(line, " ");
    region.is_main_stack = strcmp(line, "[stack]\n") == 0;
    region.is_agent = strstr(line, HELLO_AGENT_NAME) != NULL;
    // Some linkers start several segments in a file's first page.
    bool continues = region.inode == first_of_file->inode && region.start == first_of_file->end &&
                     region.executable;
    if (offset == 0 && !continues && (region.inode != 0 || strcmp(line, "[vdso]\n") == 0))
        *first_of_file = region;
    if (region.inode == first_of_file->inode)
        region.header =
            region.inode || region.start == first_of_file->start ? first_of_file->start : 0;
    ARRAY_PUSH(remote->regions, region);
}

void remote_refresh(Remote *remote) {
    char path[32], *line = NULL;
    snprintf(path, sizeof path, "/proc/%d/maps", remote->thread);
    remote->regions.count = 0;
    FILE *maps = fopen(path, "re");
    if (!maps)
        return;
    RemoteRegion first_of_file = {0};
    for (size_t room = 0; getline(&line, &room, maps) > 0;)
        add_region(remote, line, &first_of_file);
    free(line);
    fclose(maps);
}

bool remote_open(Remote *remote, pid_t thread) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", thread);
    *remote = (Remote){.thread = thread, .memory = open(path, O_RDWR | O_CLOEXEC)};
    if (remote->memory < 0)
        return false;
    Elf64_auxv_t facts[64] = {0};
    target_read(thread, "auxv", (char *)facts, sizeof facts);
    for (size_t index = 0; index < COUNT_OF(facts); index++)
        if (facts[index].a_type == AT_ENTRY)
            remote->program_entry = facts[index].a_un.a_val;
    remote_refresh(remote);
    return true;
}

void remote_close(Remote *remote) {
    if (remote->memory >= 0)
        close(remote->memory);
    for (size_t index = 0; index < remote->modules.count; index++) {
        free(remote->modules.items[index]->copy);
        free(remote->modules.items[index]);
    }
    free(remote->modules.items);
    free(remote->regions.items);
    *remote = (Remote){.memory = -1};
}

const RemoteRegion *remote_region(const Remote *remote, uint64_t address) {
    for (size_t index = 0; index < remote->regions.count; index++)
        if (address < remote->regions.items[index].end)
            return address >= remote->regions.items[index].start ? &remote->regions.items[index]
                                                                 : NULL;
    return NULL;
}

// 0 if it cannot be read, which ends any chain.
static uint32_t word_at(const Remote *remote, uint64_t table, uint64_t index) {
    uint32_t word = 0;
    return remote_read(remote, table + index * sizeof word, &word, sizeof word) ? word : 0;
}

static bool defines(const Remote *remote, const RemoteModule *module, uint32_t index,
                    const char *name, Elf64_Sym *symbol) {
    char text[64];
    size_t size = strlen(name) + 1;
    return size <= sizeof text &&
           remote_read(remote, module->symbols + index * sizeof *symbol, symbol, sizeof *symbol) &&
           symbol->st_shndx != SHN_UNDEF &&
           remote_read(remote, module->strings + symbol->st_name, text, size) &&
           memcmp(text, name, size) == 0;
}

static bool find_by_gnu_hash(const Remote *remote, const RemoteModule *module, const char *name,
                             Elf64_Sym *symbol) {
    uint32_t hash = 5381, sizes[3]; // of the buckets, the symbols that have none, and the filter
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    if (!remote_read(remote, module->gnu_hash, sizes, sizeof sizes) || sizes[0] == 0)
        return false;
    uint64_t buckets = module->gnu_hash + 16 + 8 * (uint64_t)sizes[2];
    uint32_t first = word_at(remote, buckets, hash % sizes[0]);
    for (uint32_t index = first; first != 0 && index - first < LONGEST_CHAIN; index++) {
        uint32_t link = word_at(remote, buckets, (uint64_t)sizes[0] + index - sizes[1]);
        if ((link | 1) == (hash | 1) && defines(remote, module, index, name, symbol))
            return true;
        if (link & 1)
            break;
    }
    return false;
}

static bool find_by_old_hash(const Remote *remote, const RemoteModule *module, const char *name,
                             Elf64_Sym *symbol) {
    uint32_t hash = 0, buckets = word_at(remote, module->old_hash, 0);
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t index = buckets ? word_at(remote, module->old_hash, 2 + hash % buckets) : 0;
    for (int steps = 0; index != 0 && steps < LONGEST_CHAIN; steps++) {
        if (defines(remote, module, index, name, symbol))
            return true;
        index = word_at(remote, module->old_hash, 2 + (uint64_t)buckets + index);
    }
    return false;
}

bool remote_symbol(const Remote *remote, const RemoteModule *module, const char *name,
                   Elf64_Sym *symbol) {
    return module->gnu_hash ? find_by_gnu_hash(remote, module, name, symbol)
                            : module->old_hash && find_by_old_hash(remote, module, name, symbol);
}

uint64_t remote_function(const Remote *remote, const RemoteModule *module, const char *name) {
    Elf64_Sym symbol;
    return remote_symbol(remote, module, name, &symbol) ? module->bias + symbol.st_value : 0;
}

static void read_dynamic(const Remote *remote, RemoteModule *module, const Elf64_Phdr *segment) {
    Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
    size_t count = MIN_OF(segment->p_filesz / sizeof *entries, COUNT_OF(entries));
    if (!remote_read(remote, module->bias + segment->p_vaddr, entries, count * sizeof *entries))
        return;
    for (const Elf64_Dyn *entry = entries; entry < entries + count; entry++) {
        // The loader adds the bias in place, except where the section is read-only.
        uint64_t address = entry->d_un.d_ptr;
        address += address < module->bias ? module->bias : 0;
        if (entry->d_tag == DT_SYMTAB)
            module->symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            module->strings = address;
        else if (entry->d_tag == DT_GNU_HASH)
            module->gnu_hash = address;
        else if (entry->d_tag == DT_HASH)
            module->old_hash = address;
    }
}

static bool read_headers(const Remote *remote, RemoteModule *module) {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (!remote_read(remote, module->header, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MOST_SEGMENTS ||
        !remote_read(remote, module->header + header.e_phoff, segments,
                     header.e_phnum * sizeof *segments))
        return false;
    const Elf64_Phdr *end = segments + header.e_phnum, *first = segments;
    while (first < end && first->p_type != PT_LOAD)
        first++;
    if (first == end)
        return false;
    module->bias = module->header - (first->p_vaddr - first->p_offset);
    module->entry = module->bias + header.e_entry;
    for (const Elf64_Phdr *segment = segments; segment < end; segment++) {
        if (segment->p_type == PT_DYNAMIC)
            read_dynamic(remote, module, segment);
        else if (segment->p_type == PT_GNU_EH_FRAME)
            module->table = module->bias + segment->p_vaddr;
    }
    for (const Elf64_Phdr *load = first; load < end; load++) {
        if (load->p_type == PT_LOAD &&
            module->table - module->bias - load->p_vaddr < load->p_filesz) {
            module->segment = module->bias + load->p_vaddr;
            module->segment_size = load->p_filesz;
        }
    }
    return true;
}

static RemoteKind kind_of(const Remote *remote, const RemoteModule *module) {
    static const struct {
        const char *symbol;
        RemoteKind kind;
    } signs[] = {{"gnu_get_libc_version", REMOTE_LIBC}, {"_rtld_global", REMOTE_LOADER},
                 {"malloc", REMOTE_ALLOCATOR},          {"mallocx", REMOTE_ALLOCATOR},
                 {"je_malloc", REMOTE_ALLOCATOR},       {"tc_malloc", REMOTE_ALLOCATOR},
                 {"mi_malloc", REMOTE_ALLOCATOR}};
    for (size_t index = 0; index < COUNT_OF(signs); index++)
        if (remote_function(remote, module, signs[index].symbol))
            return signs[index].kind;
    return REMOTE_OTHER;
}

static RemoteModule *module_of(Remote *remote, const RemoteRegion *region) {
    if (!region || !region->executable || !region->header)
        return NULL;
    for (size_t index = 0; index < remote->modules.count; index++) {
        RemoteModule *known = remote->modules.items[index];
        if (known->header == region->header && known->inode == region->inode)
            return known;
    }
    RemoteModule found = {.header = region->header, .inode = region->inode};
    if (!read_headers(remote, &found))
        return NULL;
    found.kind = region->is_agent ? REMOTE_AGENT : kind_of(remote, &found);
    found.is_program = found.entry == remote->program_entry;
    RemoteModule *module = memory_zeroed(1, sizeof *module);
    *module = found;
    ARRAY_PUSH(remote->modules, module);
    return module;
}

RemoteModule *remote_module_at(Remote *remote, uint64_t code_address) {
    return module_of(remote, remote_region(remote, code_address));
}

RemoteModule *remote_module_of_kind(Remote *remote, RemoteKind kind) {
    // The kernel places each new mapping below the last.
    for (size_t index = remote->regions.count; index-- > 0;) {
        const RemoteRegion *region = &remote->regions.items[index];
        RemoteModule *module =
            region->is_agent == (kind == REMOTE_AGENT) ? module_of(remote, region) : NULL;
        if (module && module->kind == kind)
            return module;
    }
    return NULL;
}

static uint8_t *copy_of(const Remote *remote, uint64_t address, uint64_t size) {
    uint8_t *copy = size > 0 && size <= LARGEST_COPY ? calloc(size + CFI_SLACK, 1) : NULL;
    if (copy && remote_read(remote, address, copy, size))
        return copy;
    free(copy);
    return NULL;
}

uint64_t remote_find_code(const Remote *remote, const RemoteModule *module, const void *bytes,
                          size_t size) {
    uint64_t address = 0;
    for (size_t index = 0; index < remote->regions.count && !address; index++) {
        const RemoteRegion *region = &remote->regions.items[index];
        if (!region->executable || region->header != module->header)
            continue;
        uint8_t *code = copy_of(remote, region->start, region->end - region->start);
        const uint8_t *found = code ? memmem(code, region->end - region->start, bytes, size) : NULL;
        address = found ? region->start + (uint64_t)(found - code) : 0;
        free(code);
    }
    return address;
}

const uint8_t *remote_unwind_table(const Remote *remote, RemoteModule *module) {
    if (!module->copy)
        module->copy = copy_of(remote, module->segment, module->segment_size);
    return module->copy ? module->copy + (module->table - module->segment) : NULL;
}
