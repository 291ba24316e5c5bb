#include "symbols/elf/locate.h"

#include "base/text.h"
#include "symbols/elf/download.h"

#include <libdeflate.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SYSTEM_DEBUG "/usr/lib/debug"

static BuildId build_id_of(const uint8_t *bytes, size_t size) {
    BuildId id = {.size = size <= ELF_LONGEST_BUILD_ID ? size : 0};
    if (id.size > 0)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

typedef struct {
    char text[sizeof ".build-id//" + 2 * (size_t)ELF_LONGEST_BUILD_ID];
} IdPath;

// .build-id/ab/cdef...
static IdPath id_path(const BuildId *id) {
    IdPath path = {".build-id/"};
    char *end = path.text + strlen(path.text);
    for (size_t index = 0; index < id->size; index++)
        end += snprintf(end, sizeof "00/", index == 0 ? "%02x/" : "%02x", id->bytes[index]);
    return path;
}

typedef struct {
    const SymbolSource *source;
    bool saw_another;
} WantedModule;

static bool is_module(const ElfFile *file, void *context) {
    WantedModule *wanted = context;
    const SymbolSource *source = wanted->source;
    bool same = source->build_id_size > 0 || source->file_size == 0
                    ? elf_file_has_build_id(file, source->build_id, source->build_id_size)
                    : file->size == source->file_size && file->modified == source->modified;
    wanted->saw_another |= !same;
    return same;
}

ElfFile *locate_module(const Places *places, const SymbolSource *source, bool *saw_another) {
    WantedModule wanted = {.source = source};
    Hunt hunt = {places, is_module, &wanted, NULL};
    hunt_offer(&hunt, elf_file_borrow(source->descriptor, places->path));
    hunt_path(&hunt, "%s", places->path);
    hunt_directories(&hunt, "%s", places->name);
    hunt_directories(&hunt, "%s", places->path);
    *saw_another = wanted.saw_another;
    return hunt.found;
}

typedef struct {
    BuildId build_id;
    char *link; // the name in .gnu_debuglink, or NULL
    uint32_t link_checksum;
    bool needs_dwarf; // or else a symbol table will do
    bool saw_symbols;
} WantedDebug;

// The section holds a name, zeros up to a multiple of four, and the file's CRC-32.
static void read_debug_link(const ElfFile *module, WantedDebug *wanted) {
    const GElf_Shdr *section = elf_file_section(module, ".gnu_debuglink");
    char *link = elf_file_read_section(module, section);
    size_t checksum = link ? (strlen(link) + 4) & ~(size_t)3 : 0;
    if (!link || checksum + sizeof wanted->link_checksum > section->sh_size) {
        free(link);
        return;
    }
    memcpy(&wanted->link_checksum, link + checksum, sizeof wanted->link_checksum);
    wanted->link = link;
}

static bool has_checksum(const ElfFile *file, uint32_t expected) {
    uint8_t chunk[65536];
    uint32_t checksum = 0;
    for (uint64_t offset = 0; offset < file->size; offset += sizeof chunk) {
        size_t size = MIN_OF(sizeof chunk, file->size - offset);
        if (!elf_file_read(file, offset, chunk, size))
            return false;
        checksum = libdeflate_crc32(checksum, chunk, size);
    }
    return checksum == expected;
}

static bool is_debug_file(const ElfFile *file, void *context) {
    WantedDebug *wanted = context;
    bool dwarf = elf_file_has_dwarf(file);
    if (!dwarf && !elf_file_section_of_type(file, SHT_SYMTAB))
        return false;
    bool belongs = wanted->build_id.size > 0 && file->build_id.size > 0
                       ? elf_file_has_build_id(file, wanted->build_id.bytes, wanted->build_id.size)
                       : wanted->link && has_checksum(file, wanted->link_checksum);
    wanted->saw_symbols |= belongs;
    return belongs && (dwarf || !wanted->needs_dwarf);
}

static void hunt_in_directories(Hunt *hunt, const WantedDebug *wanted) {
    const Places *places = hunt->places;
    if (wanted->build_id.size > 0) {
        IdPath by_id = id_path(&wanted->build_id);
        hunt_directories(hunt, "%s.debug", by_id.text);
        hunt_directories(hunt, "%s", by_id.text);
    }
    if (wanted->link) {
        hunt_directories(hunt, "%s", wanted->link);
        hunt_directories(hunt, ".debug/%s", wanted->link);
        hunt_directories(hunt, "%s/%s", places->folder, wanted->link);
    }
    hunt_directories(hunt, "%s.debug", places->name);
    hunt_directories(hunt, "%s", places->name);
    hunt_directories(hunt, "%s.debug", places->path);
    hunt_directories(hunt, "%s", places->path);
}

// The folder in which the file really lies, after symbolic links, as a new string; or NULL.
static char *real_folder(const ElfFile *file) {
    char handle[64], path[PATH_MAX] = {0};
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", file->descriptor);
    return readlink(handle, path, sizeof path - 1) > 0 ? places_folder_of(path) : NULL;
}

static void hunt_by_link(Hunt *hunt, const char *folder, const char *link) {
    hunt_path(hunt, "%s/%s", folder, link);
    hunt_path(hunt, "%s/.debug/%s", folder, link);
    hunt_path(hunt, SYSTEM_DEBUG "/%s/%s", folder, link);
}

static void hunt_debug_file(Hunt *hunt, const WantedDebug *wanted, const ElfFile *module) {
    const Places *places = hunt->places;
    hunt_in_directories(hunt, wanted);
    if (wanted->build_id.size > 0)
        hunt_path(hunt, SYSTEM_DEBUG "/%s.debug", id_path(&wanted->build_id).text);
    if (wanted->link) {
        hunt_by_link(hunt, places->folder, wanted->link);
        char *folder = module ? real_folder(module) : NULL;
        if (folder && strcmp(folder, places->folder) != 0)
            hunt_by_link(hunt, folder, wanted->link);
        free(folder);
    }
    hunt_path(hunt, "%s.debug", places->path);
    hunt_path(hunt, SYSTEM_DEBUG "/%s.debug", places->path);
}

ElfFile *locate_debug_file(const Places *places, const SymbolSource *source, const ElfFile *module,
                           const SymbolSearch *search) {
    WantedDebug wanted = {
        .build_id =
            module ? module->build_id : build_id_of(source->build_id, source->build_id_size),
        .needs_dwarf = true,
    };
    if (module)
        read_debug_link(module, &wanted);
    Hunt hunt = {places, is_debug_file, &wanted, NULL};
    hunt_debug_file(&hunt, &wanted, module);
    if (!hunt.found)
        hunt_offer(&hunt, download_debug_file(&wanted.build_id, places->path, search));
    if (!hunt.found && wanted.saw_symbols) {
        wanted.needs_dwarf = false;
        hunt_debug_file(&hunt, &wanted, module);
    }
    free(wanted.link);
    return hunt.found;
}

static bool is_common_file(const ElfFile *file, void *context) {
    const BuildId *id = context;
    return elf_file_has_build_id(file, id->bytes, id->size);
}

static void hunt_beside(Hunt *hunt, char *folder, const char *link) {
    if (folder) {
        hunt_path(hunt, "%s/%s", folder, link);
        hunt_path(hunt, "%s/%s", folder, text_base_name(link));
    }
    free(folder);
}

static void hunt_common_file(Hunt *hunt, const ElfFile *debug, const char *link,
                             const BuildId *id) {
    hunt_directories(hunt, "%s.debug", id_path(id).text);
    hunt_directories(hunt, "%s", text_base_name(link));
    // A directory may be an unpacked copy of the system's debug tree.
    if (strncmp(link, SYSTEM_DEBUG "/", strlen(SYSTEM_DEBUG "/")) == 0)
        hunt_directories(hunt, "%s", link + strlen(SYSTEM_DEBUG "/"));
    if (link[0] == '/')
        hunt_path(hunt, "%s", link);
    hunt_beside(hunt, debug->path ? places_folder_of(debug->path) : NULL, link);
    hunt_beside(hunt, real_folder(debug), link);
    hunt_path(hunt, SYSTEM_DEBUG "/%s.debug", id_path(id).text);
}

// The section holds a path, a NUL and a build id.
ElfFile *locate_common_file(const Places *places, const ElfFile *debug,
                            const SymbolSearch *search) {
    const GElf_Shdr *section = elf_file_section(debug, ".gnu_debugaltlink");
    char *link = elf_file_read_section(debug, section);
    size_t id_offset = link ? strlen(link) + 1 : 0;
    BuildId id = {0};
    if (link && id_offset < section->sh_size)
        id = build_id_of((const uint8_t *)link + id_offset, section->sh_size - id_offset);
    Hunt hunt = {places, is_common_file, &id, NULL};
    if (id.size > 0)
        hunt_common_file(&hunt, debug, link, &id);
    if (!hunt.found)
        hunt_offer(&hunt, download_debug_file(&id, places->path, search));
    free(link);
    return hunt.found;
}
