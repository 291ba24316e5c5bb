#include "record/windows/inject.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <stddef.h>

enum {
    GRAIN = 1 << 16,
    MOST_IMPORTS = 1 << 14,
    MOST_SECTIONS = 96,
    REACH = 1 << 30 // beyond the image, for addresses that count from its start
};

typedef struct {
    const Target *target;
    uint64_t base, directories_at, sections_at;
    uint32_t size, section_count;
    WelcomeDirectory directories[WELCOME_DIRECTORIES];
} Image;

static bool read_image(Image *image) {
    const Target *target = image->target;
    IMAGE_DOS_HEADER start;
    union {
        IMAGE_NT_HEADERS32 narrow;
        IMAGE_NT_HEADERS64 wide;
    } headers;
    image->base = target_image_base(target);
    if (!target_read(target, image->base, &start, sizeof start) ||
        start.e_magic != IMAGE_DOS_SIGNATURE ||
        !target_read(target, image->base + (uint32_t)start.e_lfanew, &headers, sizeof headers))
        return false;
    bool narrow = headers.narrow.OptionalHeader.Magic == IMAGE_NT_OPTIONAL_HDR32_MAGIC;
    size_t offset = narrow ? offsetof(IMAGE_NT_HEADERS32, OptionalHeader.DataDirectory)
                           : offsetof(IMAGE_NT_HEADERS64, OptionalHeader.DataDirectory);
    uint64_t at = image->base + (uint32_t)start.e_lfanew;
    image->directories_at = at + offset;
    image->sections_at = at + offsetof(IMAGE_NT_HEADERS64, OptionalHeader) +
                         headers.wide.FileHeader.SizeOfOptionalHeader;
    image->section_count = MIN_OF(headers.wide.FileHeader.NumberOfSections, MOST_SECTIONS);
    image->size = headers.wide.OptionalHeader.SizeOfImage; // in the same place in both
    memcpy(image->directories, (const char *)&headers + offset, sizeof image->directories);
    DWORD count = narrow ? headers.narrow.OptionalHeader.NumberOfRvaAndSizes
                         : headers.wide.OptionalHeader.NumberOfRvaAndSizes;
    // The loader ignores the imports of a .NET program.
    return narrow == target->is_32_bit && count >= WELCOME_DIRECTORIES &&
           image->directories[IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR].address == 0;
}

// An import's name is in the process's own code page, in which only ASCII is certain.
static bool put_ascii(Buffer *out, const wchar_t *path) {
    for (const wchar_t *next = path; *next; next++)
        if (*next >= 128 || next - path >= MAX_PATH - 1)
            return false;
    do
        buffer_put(out, &(char){(char)*path}, 1);
    while (*path++);
    return true;
}

static bool put_path(Buffer *out, const wchar_t *path) {
    wchar_t short_path[MAX_PATH];
    const wchar_t *name = wcsrchr(path, L'\\');
    if (put_ascii(out, path))
        return true;
    // The file keeps its name, by which a later attach knows it.
    DWORD length = GetShortPathNameW(path, short_path, MAX_PATH);
    wchar_t *short_name = length > 0 && length < MAX_PATH ? wcsrchr(short_path, L'\\') : NULL;
    if (!name || !short_name || wcslen(name) >= (size_t)(short_path + MAX_PATH - short_name))
        return false;
    memcpy(short_name, name, (wcslen(name) + 1) * sizeof *name);
    return put_ascii(out, short_path);
}

// Leaves the first descriptor empty. Sets `*size` to the bytes of them all.
static bool put_descriptors(Buffer *out, const Image *image, uint32_t *size) {
    IMAGE_IMPORT_DESCRIPTOR descriptor = {0};
    uint32_t address = image->directories[IMAGE_DIRECTORY_ENTRY_IMPORT].address;
    size_t start = out->size;
    for (size_t count = 0;; count++) {
        buffer_put(out, &descriptor, sizeof descriptor);
        if (address == 0)
            break;
        if (count == MOST_IMPORTS ||
            !target_read(image->target, image->base + address + count * sizeof descriptor,
                         &descriptor, sizeof descriptor))
            return false;
        if (descriptor.Name == 0 || descriptor.FirstThunk == 0)
            break;
    }
    buffer_put(out, &(IMAGE_IMPORT_DESCRIPTOR){0}, sizeof descriptor);
    *size = (uint32_t)(out->size - start);
    return true;
}

static uint64_t allocate_above(const Image *image, size_t size) {
    HANDLE process = image->target->process;
    uint64_t limit = image->base + image->size + REACH;
    MEMORY_BASIC_INFORMATION part;
    for (uint64_t address = image->base + image->size;;
         address = (uintptr_t)part.BaseAddress + part.RegionSize) {
        address = (address + GRAIN - 1) / GRAIN * GRAIN;
        if (address > limit || !VirtualQueryEx(process, (const void *)address, &part, sizeof part))
            return 0;
        if (part.State == MEM_FREE && VirtualAllocEx(process, (void *)address, size,
                                                     MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE))
            return address;
    }
}

// Without a directory of import addresses, the loader makes the import table's section writable.
// The new table lies in none.
static WelcomeDirectory section_of_imports(const Image *image) {
    uint32_t address = image->directories[IMAGE_DIRECTORY_ENTRY_IMPORT].address;
    IMAGE_SECTION_HEADER section;
    for (uint32_t index = 0; index < image->section_count &&
                             target_read(image->target, image->sections_at + index * sizeof section,
                                         &section, sizeof section);
         index++)
        if (address - section.VirtualAddress < section.Misc.VirtualSize)
            return (WelcomeDirectory){section.VirtualAddress, section.Misc.VirtualSize};
    return (WelcomeDirectory){0};
}

static bool switch_directories(Image *image, WelcomeDirectory imports) {
    WelcomeDirectory *directories = image->directories;
    if (directories[IMAGE_DIRECTORY_ENTRY_IAT].address == 0)
        directories[IMAGE_DIRECTORY_ENTRY_IAT] = section_of_imports(image);
    directories[IMAGE_DIRECTORY_ENTRY_IMPORT] = imports;
    directories[IMAGE_DIRECTORY_ENTRY_BOUND_IMPORT] = (WelcomeDirectory){0};
    HANDLE process = image->target->process;
    DWORD protection;
    if (!VirtualProtectEx(process, (void *)image->directories_at, sizeof image->directories,
                          PAGE_READWRITE, &protection))
        return false;
    bool written =
        target_write(image->target, image->directories_at, directories, sizeof image->directories);
    VirtualProtectEx(process, (void *)image->directories_at, sizeof image->directories, protection,
                     &protection);
    return written;
}

static bool prepend(Image *image, const Welcome *welcome, const wchar_t *path, Buffer *block) {
    Welcome whole = *welcome;
    memcpy(whole.directories, image->directories, sizeof whole.directories);
    buffer_put(block, &whole, sizeof whole);
    uint32_t table_size;
    if (!put_descriptors(block, image, &table_size))
        return false;
    // Two lists of one import each: the names, and the addresses that the loader fills in.
    uint64_t import =
        (image->target->is_32_bit ? IMAGE_ORDINAL_FLAG32 : IMAGE_ORDINAL_FLAG64) | WELCOME_ORDINAL;
    const uint64_t lists[] = {import, 0, import, 0};
    buffer_put(block, &(uint64_t){0}, -block->size % sizeof import);
    size_t lists_at = block->size;
    buffer_put(block, lists, sizeof lists);
    uint64_t address = put_path(block, path) ? allocate_above(image, block->size) : 0;
    if (address == 0)
        return false;
    uint32_t start = (uint32_t)(address - image->base), names = start + (uint32_t)lists_at;
    IMAGE_IMPORT_DESCRIPTOR agent = {.OriginalFirstThunk = names,
                                     .FirstThunk = names + sizeof lists / 2,
                                     .Name = names + sizeof lists};
    memcpy(block->bytes + sizeof whole, &agent, sizeof agent);
    if (target_write(image->target, address, block->bytes, block->size) &&
        switch_directories(image, (WelcomeDirectory){start + sizeof whole, table_size}))
        return true;
    VirtualFreeEx(image->target->process, (void *)address, 0, MEM_RELEASE);
    return false;
}

bool inject_import(const Target *target, const Welcome *welcome) {
    Image image = {.target = target};
    Buffer block = {0};
    wchar_t *path = inject_agent_path(target);
    bool done = target_can_load(target, path) && !target_has_started(target) &&
                read_image(&image) && prepend(&image, welcome, path, &block);
    free(path);
    buffer_free(&block);
    return done;
}
