#include "symbols/pe/pe_file.h"

#include "os/draft.h"
#include "os/os.h"

#include <stdio.h>

enum {
    DOS_SIGNATURE = 0x5a4d,
    DOS_HEADER_SIZE = 64,
    PE_SIGNATURE = 0x4550,
    FILE_HEADER_SIZE = 24,
    LONGEST_OPTIONAL_HEADER = 240,
    MAGIC_32 = 0x10b,
    MAGIC_64 = 0x20b,
    SECTION_HEADER_SIZE = 40,
    MOST_SECTIONS = 1024, // each address is compared with all of them
    SECTION_HOLDS_CODE = 0x20000020,
    DIRECTORY_EXPORTS = 0,
    DIRECTORY_FUNCTIONS = 3,
    DIRECTORY_DEBUG = 6,
    DEBUG_ENTRY_SIZE = 28,
    MOST_DEBUG_ENTRIES = 64,
    DEBUG_CODEVIEW = 2,
    CODEVIEW_SIGNATURE = 0x53445352, // RSDS
    CODEVIEW_HEADER_SIZE = 24,
    LONGEST_CODEVIEW = 4096,
};

Cursor pe_file_read(const PeFile *file, uint64_t offset, uint64_t size, Buffer *buffer) {
    buffer->size = 0;
    size = offset < file->size ? MIN_OF(size, file->size - offset) : 0;
    if (size > 0 && os_file_read(file->descriptor, offset, buffer_reserve(buffer, size), size))
        buffer->size = size;
    return bytes_of(buffer);
}

Cursor pe_file_read_section(const PeFile *file, const PeSection *section, uint64_t offset,
                            uint64_t size, Buffer *buffer) {
    if (!section || offset >= section->file_size)
        return pe_file_read(file, 0, 0, buffer);
    return pe_file_read(file, section->file_offset + offset,
                        MIN_OF(size, section->file_size - offset), buffer);
}

Cursor pe_file_read_address(const PeFile *file, uint32_t address, uint64_t size, Buffer *buffer) {
    const PeSection *section = pe_file_section_at(file, address);
    return pe_file_read_section(file, section, section ? address - section->address : 0, size,
                                buffer);
}

const PeSection *pe_file_section_at(const PeFile *file, uint32_t address) {
    for (size_t index = 0; index < file->sections.count; index++) {
        const PeSection *section = &file->sections.items[index];
        if (address >= section->address && address - section->address < section->size)
            return section;
    }
    return NULL;
}

const PeSection *pe_file_section_named(const PeFile *file, const char *name) {
    for (size_t index = 0; index < file->sections.count; index++)
        if (strcmp(file->sections.items[index].name, name) == 0)
            return &file->sections.items[index];
    return NULL;
}

// A name of over eight letters is a slash and its offset among the strings of the symbol table.
static void lengthen_name(const PeFile *file, PeSection *section) {
    uint64_t strings = file->symbols_offset + (uint64_t)PE_SYMBOL_SIZE * file->symbol_count;
    Buffer buffer = {0};
    Cursor name = pe_file_read(file, strings + strtoul(section->name + 1, NULL, 10),
                               sizeof section->name, &buffer);
    snprintf(section->name, sizeof section->name, "%s", bytes_text(&name));
    buffer_free(&buffer);
}

// | name: 8 | size | address | size in the file | offset in the file | 12 bytes | flags |
static void read_sections(PeFile *file, Cursor headers) {
    while (cursor_left(&headers) >= SECTION_HEADER_SIZE) {
        Cursor header = cursor_take(&headers, SECTION_HEADER_SIZE);
        uint32_t stored = bytes_32_at(header, 16);
        uint32_t size = bytes_32_at(header, 8) ? bytes_32_at(header, 8) : stored;
        PeSection section = {.address = bytes_32_at(header, 12),
                             .size = size,
                             .file_offset = bytes_32_at(header, 20),
                             .file_size = MIN_OF(size, stored),
                             .is_code = (bytes_32_at(header, 36) & SECTION_HOLDS_CODE) != 0};
        memcpy(section.name, header.next, 8);
        if (section.name[0] == '/')
            lengthen_name(file, &section);
        ARRAY_PUSH(file->sections, section);
    }
}

// The record is:  | "RSDS" | GUID: 16 | age | path |
static void read_pdb_reference(PeFile *file, PeDirectory debug) {
    Buffer table = {0}, bytes = {0};
    Cursor entries = pe_file_read_address(
        file, debug.address, MIN_OF(debug.size, MOST_DEBUG_ENTRIES * DEBUG_ENTRY_SIZE), &table);
    while (cursor_left(&entries) >= DEBUG_ENTRY_SIZE && !file->identity.has_pdb) {
        Cursor entry = cursor_take(&entries, DEBUG_ENTRY_SIZE);
        if (bytes_32_at(entry, 12) != DEBUG_CODEVIEW)
            continue;
        // By its address, as the recorded process saw it: a record that is not loaded does not
        // count.
        Cursor record = pe_file_read_address(
            file, bytes_32_at(entry, 20), MIN_OF(bytes_32_at(entry, 16), LONGEST_CODEVIEW), &bytes);
        if (cursor_left(&record) < CODEVIEW_HEADER_SIZE ||
            bytes_32_at(record, 0) != CODEVIEW_SIGNATURE)
            continue;
        file->identity.has_pdb = true;
        memcpy(file->identity.pdb.guid, record.next + 4, sizeof file->identity.pdb.guid);
        file->identity.pdb.age = bytes_32_at(record, 20);
        const char *path = bytes_text_at(record, CODEVIEW_HEADER_SIZE);
        file->pdb_path = *path ? memory_copy_text(path) : NULL;
    }
    buffer_free(&table);
    buffer_free(&bytes);
}

// `list` is a count, and then an address and a size for each.
static PeDirectory directory(Cursor list, uint32_t index) {
    if (index >= bytes_32(&list))
        return (PeDirectory){0};
    return (PeDirectory){bytes_32_at(list, 8 * index), bytes_32_at(list, 8 * index + 4)};
}

static bool read_headers(PeFile *file, Buffer *buffer) {
    Cursor dos = pe_file_read(file, 0, DOS_HEADER_SIZE, buffer);
    if (bytes_16_at(dos, 0) != DOS_SIGNATURE)
        return false;
    uint64_t start = bytes_32_at(dos, 60);
    Cursor header = pe_file_read(file, start, FILE_HEADER_SIZE + LONGEST_OPTIONAL_HEADER, buffer);
    Cursor optional = bytes_after(header, FILE_HEADER_SIZE);
    uint16_t magic = bytes_16_at(optional, 0);
    if (bytes_32_at(header, 0) != PE_SIGNATURE || (magic != MAGIC_32 && magic != MAGIC_64) ||
        bytes_16_at(header, 6) > MOST_SECTIONS)
        return false;
    file->is_64_bit = magic == MAGIC_64;
    file->machine = bytes_16_at(header, 4);
    file->identity.time_stamp = bytes_32_at(header, 8);
    file->identity.image_size = bytes_32_at(optional, 56);
    file->symbols_offset = bytes_32_at(header, 12);
    file->symbol_count = file->symbols_offset ? bytes_32_at(header, 16) : 0;
    Cursor base = bytes_after(optional, file->is_64_bit ? 24 : 28);
    file->base = bytes_fixed(&base, file->is_64_bit ? 8 : 4);
    Cursor directories = bytes_after(optional, file->is_64_bit ? 108 : 92);
    file->exports = directory(directories, DIRECTORY_EXPORTS);
    file->functions = directory(directories, DIRECTORY_FUNCTIONS);
    PeDirectory debug = directory(directories, DIRECTORY_DEBUG);
    read_sections(file,
                  pe_file_read(file, start + FILE_HEADER_SIZE + bytes_16_at(header, 20),
                               (uint64_t)SECTION_HEADER_SIZE * bytes_16_at(header, 6), buffer));
    read_pdb_reference(file, debug);
    return true;
}

PeFile *pe_file_open(int descriptor) {
    PeFile *file = memory_zeroed(1, sizeof *file);
    file->descriptor = descriptor;
    Buffer buffer = {0};
    bool is_module = os_file_size(descriptor, &file->size) && read_headers(file, &buffer);
    buffer_free(&buffer);
    if (is_module)
        return file;
    pe_file_close(file);
    return NULL;
}

void pe_file_close(PeFile *file) {
    if (!file)
        return;
    free(file->pdb_path);
    free(file->sections.items);
    free(file);
}
