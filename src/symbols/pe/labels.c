#include "symbols/pe/labels.h"

enum {
    TYPE_FUNCTION = 0x20,
    CLASS_EXTERNAL = 2,
    CLASS_STATIC = 3,
    EXPORTS_HEADER_SIZE = 40,
    JUMP = 0xe9,
    JUMP_SIZE = 5,
};

static void add(PeLabels *labels, uint64_t address, size_t name) {
    range_index_add(&labels->starts, address, address + 1, name);
}

// A name is in the record, or four zeros and its offset among the strings that `names` starts with.
static size_t symbol_name(PeLabels *labels, Cursor symbol, size_t strings_size) {
    if (bytes_32_at(symbol, 0) == 0)
        return MIN_OF(bytes_32_at(symbol, 4), strings_size);
    size_t offset = labels->names.size;
    buffer_put(&labels->names, symbol.next, 8);
    buffer_put(&labels->names, "", 1);
    return offset;
}

// From the most telling to the least.
typedef enum {
    KIND_FUNCTION,
    KIND_LABEL, // as in assembly code
    KIND_PIECE, // an object file's section
    KIND_OTHER
} Kind;

// | name: 8 | offset | section: 2 | type: 2 | class: 1 | count of further records: 1 |
static Kind kind_of(Cursor symbol) {
    uint8_t class = symbol.next[16];
    if (class != CLASS_EXTERNAL && class != CLASS_STATIC)
        return KIND_OTHER;
    if (bytes_16_at(symbol, 14) == TYPE_FUNCTION)
        return KIND_FUNCTION;
    return class == CLASS_EXTERNAL ? KIND_LABEL : symbol.next[17] > 0 ? KIND_PIECE : KIND_OTHER;
}

// Libraries such as libstdc++ have lost their local symbols, but have a section for each function.
// Returns the function's part of the name, which is empty for other sections: they only end the
// function before them.
static size_t function_in_piece(PeLabels *labels, const PeFile *file, size_t name) {
    static const char *const prefixes[] = {".text$", ".text.startup.", ".text.unlikely."};
    char *text = (char *)labels->names.bytes + name;
    for (size_t index = 0; index < COUNT_OF(prefixes); index++) {
        size_t length = strlen(prefixes[index]);
        if (strncmp(text, prefixes[index], length) != 0 || text[length] != '_')
            continue;
        if (file->machine == PE_MACHINE_X86)
            text[--length] = '_'; // as all symbols have there
        return name + length;
    }
    return name + strlen(text);
}

static void add_symbols(PeLabels *labels, const PeFile *file, Cursor table, size_t strings_size,
                        Kind kind) {
    while (cursor_left(&table) >= PE_SYMBOL_SIZE) {
        Cursor symbol = cursor_take(&table, PE_SYMBOL_SIZE);
        Cursor further = cursor_take(&table, (uint64_t)PE_SYMBOL_SIZE * symbol.next[17]);
        size_t section = bytes_16_at(symbol, 12) - (size_t)1;
        if (section >= file->sections.count || !file->sections.items[section].is_code ||
            kind_of(symbol) != kind || (kind == KIND_PIECE && bytes_32(&further) == 0))
            continue;
        size_t name = symbol_name(labels, symbol, strings_size);
        if (kind == KIND_PIECE)
            name = function_in_piece(labels, file, name);
        if (labels->names.bytes[name] != '.')
            add(labels, (uint64_t)file->sections.items[section].address + bytes_32_at(symbol, 8),
                name);
    }
}

void pe_labels_read_symbols(PeLabels *labels, const PeFile *file) {
    if (file->symbol_count == 0)
        return;
    uint64_t size = (uint64_t)PE_SYMBOL_SIZE * file->symbol_count;
    uint64_t strings = file->symbols_offset + size;
    uint32_t claimed = bytes_32_at(pe_file_read(file, strings, 4, &labels->names), 0);
    pe_file_read(file, strings, claimed, &labels->names);
    size_t strings_size = labels->names.size;
    buffer_put(&labels->names, "", 1);
    Buffer buffer = {0};
    Cursor table = pe_file_read(file, file->symbols_offset, size, &buffer);
    // The first at an address wins.
    for (Kind kind = KIND_FUNCTION; kind < KIND_OTHER; kind++)
        add_symbols(labels, file, table, strings_size, kind);
    buffer_free(&buffer);
}

// An incremental link exports a jump to each function, and so does many a thin wrapper.
static void add_jump_targets(PeLabels *labels, const PeFile *file) {
    Buffer buffer = {0};
    for (size_t index = 0, count = labels->starts.ranges.count; index < count; index++) {
        Range export = labels->starts.ranges.items[index];
        Cursor code = pe_file_read_address(file, (uint32_t) export.low, JUMP_SIZE, &buffer);
        if (cursor_left(&code) == JUMP_SIZE && bytes_fixed(&code, 1) == JUMP)
            add(labels, (uint32_t)(export.low + JUMP_SIZE + bytes_32(&code)), export.value);
    }
    buffer_free(&buffer);
}

static bool is_code(const PeFile *file, uint32_t address) {
    const PeSection *section = pe_file_section_at(file, address);
    // An address inside the directory is the name of another module's function.
    return section && section->is_code && address - file->exports.address >= file->exports.size;
}

// The header ends with:  | address count | name count | addresses | names | their address numbers |
// Linkers put all that it points to within the directory.
void pe_labels_read_exports(PeLabels *labels, const PeFile *file) {
    uint32_t base = file->exports.address;
    pe_file_read_address(file, base, file->exports.size, &labels->names);
    if (labels->names.size < EXPORTS_HEADER_SIZE)
        return;
    buffer_put(&labels->names, "", 1);
    Cursor all = bytes_of(&labels->names);
    Cursor addresses = bytes_after(all, bytes_32_at(all, 28) - base);
    addresses = cursor_take(&addresses, 4 * (uint64_t)bytes_32_at(all, 20));
    Cursor names = bytes_after(all, bytes_32_at(all, 32) - base);
    Cursor numbers = bytes_after(all, bytes_32_at(all, 36) - base);
    for (uint32_t left = bytes_32_at(all, 24); left > 0 && !names.failed; left--) {
        uint32_t name = bytes_32(&names) - base;
        uint32_t address = bytes_32_at(addresses, 4 * bytes_16(&numbers));
        if (name < labels->names.size && labels->names.bytes[name] && is_code(file, address))
            add(labels, address, name);
    }
    add_jump_targets(labels, file);
    // One without a name still ends the function before it.
    while (cursor_left(&addresses) >= 4)
        add(labels, bytes_32(&addresses), labels->names.size - 1);
}

const char *pe_labels_find(PeLabels *labels, uint32_t address, uint32_t *start) {
    const Range *range = range_index_last_up_to(&labels->starts, address);
    if (!range || labels->names.bytes[range->value] == '\0')
        return NULL;
    *start = (uint32_t)range->low;
    return (const char *)labels->names.bytes + range->value;
}

void pe_labels_free(PeLabels *labels) {
    range_index_free(&labels->starts);
    buffer_free(&labels->names);
}
