// A module is a mapped file whose first page, which cores keep for this purpose, is an ELF header.
#include "dump/elf/core_file.h"

#include <string.h>

enum {
    MOST_HEADERS = 64,
    MOST_MODULES = 1 << 14
};

static uint64_t aligned(uint64_t size, uint64_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

static void read_build_id(const Core *core, const Elf64_Phdr *segment, DumpModule *module) {
    uint64_t start = module->bias + segment->p_vaddr, step = segment->p_align == 8 ? 8 : 4;
    struct {
        Elf64_Nhdr header;
        char owner[4];
    } note;
    for (uint64_t done = 0; done < MIN_OF(segment->p_filesz, CORE_PAGE) &&
                            core_read_memory(core, start + done, &note, sizeof note);) {
        uint64_t body = aligned(done + sizeof note.header + note.header.n_namesz, step);
        if (note.header.n_type == NT_GNU_BUILD_ID && memcmp(note.owner, "GNU", 4) == 0 &&
            note.header.n_descsz <= TAPE_MAX_BUILD_ID &&
            core_read_memory(core, start + body, module->file.build_id, note.header.n_descsz))
            module->file.build_id_size = note.header.n_descsz;
        done = aligned(body + note.header.n_descsz, step);
    }
}

// Returns false if no module starts at `module->start`.
static bool describe(const Core *core, DumpModule *module) {
    Elf64_Ehdr file;
    Elf64_Phdr headers[MOST_HEADERS];
    if (!core_read_memory(core, module->start, &file, sizeof file) ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_phnum > MOST_HEADERS ||
        !core_read_memory(core, module->start + file.e_phoff, headers,
                          file.e_phnum * sizeof *headers))
        return false;
    for (const Elf64_Phdr *header = headers; header < headers + file.e_phnum; header++) {
        if (header->p_type != PT_LOAD)
            continue;
        if (module->end == 0)
            module->bias = module->start - header->p_vaddr / CORE_PAGE * CORE_PAGE;
        module->end = module->bias + header->p_vaddr + header->p_memsz;
    }
    for (const Elf64_Phdr *header = headers; header < headers + file.e_phnum; header++)
        if (header->p_type == PT_NOTE)
            read_build_id(core, header, module);
    return module->end > module->start;
}

static void add(const Core *core, const DumpModule *module) {
    Dump *dump = core->dump;
    ARRAY_PUSH(dump->modules, *module);
    if (core->entry >= module->start && core->entry < module->end) {
        memmove(dump->modules.items + 1, dump->modules.items,
                (dump->modules.count - 1) * sizeof *module);
        dump->modules.items[0] = *module;
    }
}

// The loader maps a file in several parts. A program that only reads one maps it in one.
static bool is_loaded(const Core *core, size_t index, const DumpModule *module) {
    const CoreMapping *first = &core->mappings.items[index];
    const CoreSegment *segment = core_segment_at(core, first->start);
    return (segment && segment->is_code) ||
           (index + 1 < core->mappings.count && first[1].path == first->path &&
            first[1].start < module->end);
}

void core_find_modules(Core *core) {
    Dump *dump = core->dump;
    uint64_t done = 0; // some linkers start several segments in a file's first page
    for (size_t index = 0; index < core->mappings.count && dump->modules.count < MOST_MODULES;
         index++) {
        const CoreMapping *mapping = &core->mappings.items[index];
        DumpModule module = {.file.path = mapping->path, .start = mapping->start};
        if (mapping->page == 0 && mapping->start >= done && describe(core, &module) &&
            is_loaded(core, index, &module)) {
            add(core, &module);
            done = module.end;
        }
    }
    if (!dump_module_at(dump, core->entry))
        dump_warn(dump, "The core lacks the program's name or its first page, so the program's "
                        "own calls cannot be followed.");
    DumpModule vdso = {.file.path = string_pool_keep(&dump->strings, "[vdso]"),
                       .start = core->vdso};
    if (core->vdso != 0 && describe(core, &vdso))
        add(core, &vdso);
}
