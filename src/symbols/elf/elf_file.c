#include "symbols/elf/elf_file.h"

#include "base/memory.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NOTES_SEARCHED = 4096 // bytes at the start of each group of notes
};

static uint64_t modified_of(const struct stat *status) {
    return (uint64_t)status->st_mtim.tv_sec * 1000000000U + (uint64_t)status->st_mtim.tv_nsec;
}

static bool is_unchanged(const ElfFile *file) {
    struct stat status;
    if (fstat(file->descriptor, &status) != 0 || (uint64_t)status.st_size != file->size)
        return false;
    if (modified_of(&status) == file->modified)
        return true;
    // A file that was only touched still has its build id.
    uint8_t now[ELF_LONGEST_BUILD_ID];
    return file->build_id.size > 0 &&
           os_file_read(file->descriptor, file->build_id_offset, now, file->build_id.size) &&
           elf_file_has_build_id(file, now, file->build_id.size);
}

static bool holds(const ElfFile *file, uint64_t offset, uint64_t size) {
    return offset <= file->size && size <= file->size - offset;
}

bool elf_file_read(const ElfFile *file, uint64_t offset, void *bytes, size_t size) {
    if (holds(file, offset, size) && os_file_read(file->descriptor, offset, bytes, size) &&
        is_unchanged(file))
        return true;
    memset(bytes, 0, size);
    return false;
}

static bool has_contents(const ElfFile *file, const GElf_Shdr *section) {
    return section->sh_type != SHT_NOBITS && section->sh_size > 0 &&
           holds(file, section->sh_offset, section->sh_size);
}

void *elf_file_read_section(const ElfFile *file, const GElf_Shdr *section) {
    if (!section || !has_contents(file, section))
        return NULL;
    char *bytes = malloc(section->sh_size + 1);
    if (!bytes || !elf_file_read(file, section->sh_offset, bytes, section->sh_size)) {
        free(bytes);
        return NULL;
    }
    bytes[section->sh_size] = '\0';
    return bytes;
}

static void read_build_id(ElfFile *file, uint64_t offset, uint64_t size, uint64_t alignment) {
    uint8_t notes[NOTES_SEARCHED];
    size = MIN_OF(size, sizeof notes);
    if (file->build_id.size > 0 || !elf_file_read(file, offset, notes, size))
        return;
    uint64_t slack = alignment == 8 ? 7 : 3;
    for (uint64_t at = 0; at + sizeof(GElf_Nhdr) <= size;) {
        GElf_Nhdr note;
        memcpy(&note, notes + at, sizeof note);
        uint64_t name = at + sizeof note, body = (name + note.n_namesz + slack) & ~slack;
        if (body + note.n_descsz > size)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
            memcmp(notes + name, "GNU", sizeof "GNU") == 0 &&
            note.n_descsz <= ELF_LONGEST_BUILD_ID) {
            memcpy(file->build_id.bytes, notes + body, note.n_descsz);
            file->build_id.size = note.n_descsz;
            file->build_id_offset = offset + body;
            return;
        }
        at = (body + note.n_descsz + slack) & ~slack;
    }
}

static void read_sections(ElfFile *file, Elf *elf) {
    size_t count, names;
    if (elf_getshdrnum(elf, &count) != 0 || count > file->size / sizeof(Elf32_Shdr))
        return;
    file->sections = memory_zeroed(count, sizeof *file->sections);
    for (; file->section_count < count; file->section_count++) {
        GElf_Shdr *section = &file->sections[file->section_count];
        if (!gelf_getshdr(elf_getscn(elf, file->section_count), section))
            break;
        if (section->sh_type == SHT_NOTE)
            read_build_id(file, section->sh_offset, section->sh_size, section->sh_addralign);
    }
    if (elf_getshdrstrndx(elf, &names) == 0 && names < file->section_count) {
        file->names = elf_file_read_section(file, &file->sections[names]);
        file->names_size = file->names ? file->sections[names].sh_size : 0;
    }
}

static void read_segments(ElfFile *file, Elf *elf) {
    GElf_Phdr segment;
    for (int index = 0; index < PN_XNUM && gelf_getphdr(elf, index, &segment); index++) {
        if (segment.p_type == PT_NOTE)
            read_build_id(file, segment.p_offset, segment.p_filesz, segment.p_align);
        file->executable |= segment.p_type == PT_INTERP;
    }
}

static bool read_headers(ElfFile *file) {
    Elf *elf = elf_begin(file->descriptor, ELF_C_READ, NULL);
    GElf_Ehdr header;
    bool usable = gelf_getehdr(elf, &header) && header.e_ident[EI_DATA] == ELFDATA2LSB;
    if (usable) {
        file->wide = header.e_ident[EI_CLASS] == ELFCLASS64;
        file->executable = header.e_type == ET_EXEC;
        read_sections(file, elf);
        read_segments(file, elf);
    }
    elf_end(elf);
    return usable;
}

static void start_libelf(void) {
    elf_version(EV_CURRENT);
}

ElfFile *elf_file_adopt(int descriptor, const char *path) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (descriptor < 0)
        return NULL;
    pthread_once(&once, start_libelf);
    ElfFile *file = memory_zeroed(1, sizeof *file);
    file->descriptor = descriptor;
    file->path = path ? memory_copy_text(path) : NULL;
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        file->size = (uint64_t)status.st_size;
        file->modified = modified_of(&status);
        if (read_headers(file))
            return file;
    }
    elf_file_close(file);
    return NULL;
}

ElfFile *elf_file_borrow(int descriptor, const char *path) {
    return descriptor < 0 ? NULL : elf_file_adopt(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), path);
}

void elf_file_close(ElfFile *file) {
    if (!file)
        return;
    close(file->descriptor);
    free(file->path);
    free(file->sections);
    free(file->names);
    free(file);
}

const GElf_Shdr *elf_file_section(const ElfFile *file, const char *name) {
    for (size_t index = 0; index < file->section_count; index++) {
        const GElf_Shdr *section = &file->sections[index];
        if (section->sh_name < file->names_size && has_contents(file, section) &&
            strcmp(file->names + section->sh_name, name) == 0)
            return section;
    }
    return NULL;
}

const GElf_Shdr *elf_file_section_of_type(const ElfFile *file, uint32_t type) {
    for (size_t index = 0; index < file->section_count; index++)
        if (file->sections[index].sh_type == type && has_contents(file, &file->sections[index]))
            return &file->sections[index];
    return NULL;
}

bool elf_file_has_dwarf(const ElfFile *file) {
    return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

bool elf_file_has_build_id(const ElfFile *file, const uint8_t *bytes, size_t size) {
    return file->build_id.size == size &&
           (size == 0 || memcmp(file->build_id.bytes, bytes, size) == 0);
}
