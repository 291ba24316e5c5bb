#include "kernel/code_files.h"

#include "base/text.h"
#include "os/os.h"

#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEPT_FILES = 256,
    PAGE = 4096
};

// All 64-bit processes have the same.
static int open_vdso(void) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int file = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (file >= 0)
        os_file_write(file, header,
                      header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
    return file;
}

// The process may have ended, and the name may lead to another file by now. Some file systems show
// other inodes in stat than in a mapping, so the first that opens is better than none.
static int open_mapped(const CodeMapping *mapping, struct stat *status) {
    char *paths[] = {memory_format("/proc/%u/root/%s", mapping->pid, mapping->path),
                     memory_copy_text(mapping->path),
                     memory_format("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
                                   mapping->start, mapping->end),
                     memory_format("/proc/%u/exe", mapping->pid)};
    int best = -1;
    bool is_exact = false;
    for (size_t index = 0; index < COUNT_OF(paths); index++) {
        int file = is_exact ? -1 : os_file_open(paths[index], &(uint64_t){0});
        free(paths[index]);
        if (file < 0)
            continue;
        is_exact = fstat(file, status) == 0 && status->st_ino == mapping->inode;
        bool is_better = is_exact || (best < 0 && index < 2);
        if (!is_better || best >= 0)
            close(is_better ? best : file);
        best = is_better ? file : best;
    }
    if (best >= 0)
        fstat(best, status);
    return best;
}

static void read_segments(CodeFile *file, Elf *elf) {
    size_t count = 0;
    elf_getphdrnum(elf, &count);
    GElf_Phdr segment;
    for (size_t index = 0; index < count && gelf_getphdr(elf, (int)index, &segment); index++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            ARRAY_PUSH(file->segments,
                       (CodeSegment){segment.p_offset, segment.p_vaddr, segment.p_filesz});
}

static CodeFile *load(int descriptor, const char *path) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    CodeFile *file = elf && elf_kind(elf) == ELF_K_ELF ? memory_zeroed(1, sizeof *file) : NULL;
    if (file) {
        const void *build_id;
        ssize_t size = dwelf_elf_gnu_build_id(elf, &build_id);
        if (size > 0 && size <= WIRE_MAX_BUILD_ID)
            memcpy(file->build_id, build_id, file->build_id_size = (uint32_t)size);
        file->is_loader = strncmp(text_base_name(path), "ld-", 3) == 0;
        file->is_agent = strstr(text_base_name(path), "heaptape-agent") != NULL;
        read_segments(file, elf);
        code_table_load(&file->unwinding, descriptor, elf);
    }
    elf_end(elf);
    return file;
}

static void free_file(CodeFile *file) {
    free(file->segments.items);
    free(file->unwinding.copy);
    map_free(&file->rules);
    free(file);
}

// A build runs the same few programs again and again, so unused files stay until there are many.
static void sweep(CodeFiles *files) {
    if (files->all.count < MAX_OF(files->next_sweep, KEPT_FILES))
        return;
    map_free(&files->places);
    size_t kept = 0;
    for (size_t index = 0; index < files->all.count; index++) {
        CodeFile *file = files->all.items[index];
        if (file->users == 0) {
            free_file(file);
            continue;
        }
        files->all.items[kept++] = file;
        map_set(&files->places, file->key, (uint32_t)kept);
    }
    files->all.count = kept;
    files->next_sweep = 2 * kept;
}

static uint64_t key_of(const struct stat *status) {
    const uint64_t parts[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                              (uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec};
    uint64_t key = 0;
    for (size_t index = 0; index < COUNT_OF(parts); index++)
        key = (key ^ key >> 31 ^ parts[index]) * 0x9e3779b97f4a7c15U;
    return key;
}

CodeFile *code_files_find(CodeFiles *files, const CodeMapping *mapping) {
    struct stat status = {0};
    bool is_vdso = strcmp(mapping->path, "[vdso]") == 0 && mapping->start > UINT32_MAX;
    int descriptor = is_vdso                                        ? open_vdso()
                     : *mapping->path == '/' && mapping->inode != 0 ? open_mapped(mapping, &status)
                                                                    : -1;
    if (descriptor < 0)
        return NULL;
    uint64_t key = key_of(&status);
    uint32_t place = map_get(&files->places, key);
    CodeFile *file = place ? files->all.items[place - 1] : load(descriptor, mapping->path);
    close(descriptor);
    if (file && place == 0) {
        sweep(files);
        file->key = key;
        ARRAY_PUSH(files->all, file);
        map_set(&files->places, key, (uint32_t)files->all.count);
    }
    return file;
}

uint64_t code_file_bias(const CodeFile *file, const CodeMapping *mapping) {
    uint64_t start_of_file = mapping->start - mapping->offset;
    for (size_t index = file->segments.count; index-- > 0;) {
        const CodeSegment *segment = &file->segments.items[index];
        if (index == 0 || mapping->offset >= segment->offset / PAGE * PAGE)
            return start_of_file + segment->offset - segment->address;
    }
    return start_of_file;
}

void code_files_free(CodeFiles *files) {
    for (size_t index = 0; index < files->all.count; index++)
        free_file(files->all.items[index]);
    free(files->all.items);
    map_free(&files->places);
}
