#include "agent/linux/program_symbols.h"

#include "agent/linux/notes.h"
#include "wire/linux/syscall.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define DEBUG_FOLDER "/usr/lib/debug"
#define OWN_FILE "/proc/thread-self/exe"

enum {
    PAGE = 4096,
    LONGEST_PATH = 1024,
    LONGEST_NAME = 256
};

typedef struct {
    long descriptor;
    uint64_t size;
    Elf64_Ehdr header;
    FilePiece sections;
} File;

// Empty on failure.
static FilePiece map_piece(const File *file, uint64_t offset, uint64_t size) {
    if (size == 0 || offset > file->size || size > file->size - offset)
        return (FilePiece){0};
    uint64_t lead = offset % PAGE;
    long address =
        RAW(SYS_mmap, NULL, lead + size, PROT_READ, MAP_PRIVATE, file->descriptor, offset - lead);
    return raw_failed(address) ? (FilePiece){0} : (FilePiece){(const char *)address + lead, size};
}

static void unmap_piece(FilePiece *piece) {
    uintptr_t lead = (uintptr_t)piece->bytes % PAGE;
    if (piece->size > 0)
        RAW(SYS_munmap, piece->bytes - lead, lead + piece->size);
    *piece = (FilePiece){0};
}

// Whether the file has these bytes there.
static bool holds(const File *file, uint64_t offset, const void *bytes, size_t size) {
    uint8_t found[256] = {0};
    for (size_t at = 0; at < size; at++) {
        size_t part = MIN_OF(sizeof found, size - at);
        if (at % sizeof found == 0 &&
            RAW(SYS_pread64, file->descriptor, found, part, offset + at) != (long)part)
            return false;
        if (found[at % sizeof found] != ((const uint8_t *)bytes)[at])
            return false;
    }
    return true;
}

// Call close_file whatever the outcome.
static bool open_file(File *file, const char *path) {
    *file =
        (File){.descriptor = RAW(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status = {0};
    if (file->descriptor < 0 ||
        RAW(SYS_newfstatat, file->descriptor, "", &status, AT_EMPTY_PATH) != 0 ||
        !S_ISREG(status.st_mode) ||
        RAW(SYS_pread64, file->descriptor, &file->header, sizeof file->header, 0) !=
            sizeof file->header ||
        strncmp((const char *)file->header.e_ident, ELFMAG, SELFMAG) != 0 ||
        file->header.e_shentsize != sizeof(Elf64_Shdr))
        return false;
    file->size = (uint64_t)status.st_size;
    file->sections =
        map_piece(file, file->header.e_shoff, file->header.e_shnum * sizeof(Elf64_Shdr));
    return file->sections.size > 0;
}

static void close_file(File *file) {
    unmap_piece(&file->sections);
    if (file->descriptor >= 0)
        RAW(SYS_close, file->descriptor);
}

// NULL beyond the last.
static const Elf64_Shdr *section_at(const File *file, size_t index) {
    return index < file->sections.size / sizeof(Elf64_Shdr)
               ? (const Elf64_Shdr *)file->sections.bytes + index
               : NULL;
}

static bool take_table(ProgramSymbols *symbols, const File *file, uint32_t type) {
    const Elf64_Shdr *table;
    for (size_t index = 0; (table = section_at(file, index)) != NULL; index++) {
        const Elf64_Shdr *names = section_at(file, table->sh_link);
        if (table->sh_type != type || !names)
            continue;
        symbols->symbols = map_piece(file, table->sh_offset, table->sh_size);
        symbols->names = map_piece(file, names->sh_offset, names->sh_size);
        if (symbols->symbols.size > 0 && symbols->names.size > 0 &&
            symbols->names.bytes[symbols->names.size - 1] == '\0')
            return true;
        program_symbols_close(symbols);
    }
    return false;
}

static FilePiece build_id_of(const struct dl_phdr_info *program) {
    FilePiece id = {0};
    id.bytes = (const char *)notes_find(program, "GNU", NT_GNU_BUILD_ID, &id.size);
    return id.bytes && id.size >= 2 && id.size <= WIRE_MAX_BUILD_ID ? id : (FilePiece){0};
}

static bool has_build_id(const File *file, const struct dl_phdr_info *program) {
    FilePiece id = build_id_of(program);
    uint64_t address = (uintptr_t)id.bytes - program->dlpi_addr;
    const Elf64_Shdr *section;
    for (size_t index = 0; id.bytes && (section = section_at(file, index)) != NULL; index++)
        if (section->sh_type == SHT_NOTE && address - section->sh_addr < section->sh_size)
            return holds(file, section->sh_offset + address - section->sh_addr, id.bytes, id.size);
    return false;
}

// The parts end with NULL. A path that is too long is cut, and then leads to no such file.
static bool try_debug_file(ProgramSymbols *symbols, const char *const *parts) {
    char path[LONGEST_PATH + LONGEST_NAME + sizeof DEBUG_FOLDER];
    size_t length = 0;
    for (; *parts; parts++)
        for (const char *text = *parts; *text && length + 1 < sizeof path;)
            path[length++] = *text++;
    path[length] = '\0';
    File file;
    bool taken = open_file(&file, path) && has_build_id(&file, symbols->program) &&
                 take_table(symbols, &file, SHT_SYMTAB);
    close_file(&file);
    return taken;
}

static bool try_by_build_id(ProgramSymbols *symbols) {
    FilePiece id = build_id_of(symbols->program);
    char name[2 * WIRE_MAX_BUILD_ID + 2] = "", *out = name;
    for (size_t index = 0; index < id.size; index++) {
        *out++ = "0123456789abcdef"[(uint8_t)id.bytes[index] >> 4];
        *out++ = "0123456789abcdef"[id.bytes[index] & 15];
        if (index == 0)
            *out++ = '/';
    }
    return id.bytes && try_debug_file(symbols, (const char *[]){DEBUG_FOLDER "/.build-id/", name,
                                                                ".debug", NULL});
}

static bool read_debug_link(const File *file, char name[LONGEST_NAME]) {
    static const char wanted[] = ".gnu_debuglink";
    const Elf64_Shdr *names = section_at(file, file->header.e_shstrndx), *section;
    for (size_t index = 0; names && (section = section_at(file, index)) != NULL; index++)
        if (section->sh_type == SHT_PROGBITS && section->sh_flags == 0 &&
            holds(file, names->sh_offset + section->sh_name, wanted, sizeof wanted))
            return RAW(SYS_pread64, file->descriptor, name, LONGEST_NAME - 1, section->sh_offset) >
                   0;
    return false;
}

static bool try_by_link(ProgramSymbols *symbols, const File *file) {
    char name[LONGEST_NAME] = "", folder[LONGEST_PATH] = "";
    long length =
        read_debug_link(file, name) ? RAW(SYS_readlink, OWN_FILE, folder, sizeof folder - 1) : 0;
    while (length > 0 && folder[length - 1] != '/')
        folder[--length] = '\0';
    return length > 0 &&
           (try_debug_file(symbols, (const char *[]){folder, name, NULL}) ||
            try_debug_file(symbols, (const char *[]){folder, ".debug/", name, NULL}) ||
            try_debug_file(symbols, (const char *[]){DEBUG_FOLDER, folder, name, NULL}));
}

void program_symbols_open(ProgramSymbols *symbols, const struct dl_phdr_info *program) {
    *symbols = (ProgramSymbols){.program = program};
    File file;
    // The file is the loader's if that was run with the program as its argument.
    bool is_own =
        open_file(&file, OWN_FILE) && holds(&file, file.header.e_phoff, program->dlpi_phdr,
                                            program->dlpi_phnum * sizeof *program->dlpi_phdr);
    symbols->is_stripped = !(is_own && take_table(symbols, &file, SHT_SYMTAB)) &&
                           !try_by_build_id(symbols) && !(is_own && try_by_link(symbols, &file));
    if (symbols->is_stripped && is_own)
        take_table(symbols, &file, SHT_DYNSYM);
    close_file(&file);
}

void program_symbols_close(ProgramSymbols *symbols) {
    unmap_piece(&symbols->symbols);
    unmap_piece(&symbols->names);
}

const char *program_symbols_function(const ProgramSymbols *symbols, size_t index, CodeRange *code) {
    const Elf64_Sym *symbol = (const Elf64_Sym *)symbols->symbols.bytes + index;
    // Every caller goes through them in order, and their names are scattered.
    enum {
        LEAD = 16
    };
    if (index + LEAD < program_symbols_count(symbols))
        __builtin_prefetch((const void *)((uintptr_t)symbols->names.bytes + symbol[LEAD].st_name));
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
        symbol->st_name >= symbols->names.size)
        return NULL;
    *code = (CodeRange){symbols->program->dlpi_addr + symbol->st_value, symbol->st_size};
    return symbols->names.bytes + symbol->st_name;
}
