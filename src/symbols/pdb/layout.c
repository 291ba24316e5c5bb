#include "symbols/pdb/layout.h"

enum {
    INFO_STREAM = 1,
    DEBUG_STREAM = 3,
    NO_STREAM = 0xffff,
    INFO_HEADER_SIZE = 28,
    DEBUG_HEADER_SIZE = 64,
    NAMES_HEADER_SIZE = 12,
    UNIT_HEADER_SIZE = 64,
    SECTION_HEADER_SIZE = 40,
    USUAL_PATH = 512,
    LONGEST_PATH = 32768,
    SECTION_HOLDS_CODE = 0x20000020,
};

// The parts of the debug stream, in their order there.
typedef enum {
    PART_UNITS,
    PART_PIECES,
    PART_SECTION_MAP,
    PART_FILES,
    PART_TYPE_SERVERS,
    PART_EDITS,
    PART_STREAMS,
} Part;

// Positions in PART_STREAMS.
enum {
    STREAM_TO_ORIGINAL = 3,
    STREAM_SECTIONS = 5,
    STREAM_ORIGINAL_SECTIONS = 10
};

static uint32_t stream_at(Cursor bytes, uint64_t offset) {
    Cursor field = bytes_after(bytes, offset);
    uint32_t stream = bytes_16(&field);
    return field.failed || stream == NO_STREAM ? UINT32_MAX : stream;
}

bool pdb_layout_open(PdbLayout *layout, int descriptor) {
    *layout = (PdbLayout){.names_stream = UINT32_MAX};
    if (!msf_open(&layout->msf, descriptor))
        return false;
    // | version | time | age | GUID |
    Cursor info = msf_read(&layout->msf, INFO_STREAM, 0, INFO_HEADER_SIZE, &layout->scratch);
    if (cursor_left(&info) < INFO_HEADER_SIZE)
        return false;
    layout->identity.age = bytes_32_at(info, 8);
    memcpy(layout->identity.guid, info.next + 12, sizeof layout->identity.guid);
    Cursor header = msf_read(&layout->msf, DEBUG_STREAM, 0, DEBUG_HEADER_SIZE, &layout->scratch);
    // Tools that add source indexes raise the first age. This one stays what the module has.
    if (bytes_32_at(header, 8) != 0)
        layout->identity.age = bytes_32_at(header, 8);
    layout->publics_stream = stream_at(header, 16);
    layout->records_stream = stream_at(header, 20);
    layout->machine = bytes_16_at(header, 58);
    return cursor_left(&header) == DEBUG_HEADER_SIZE;
}

static Cursor read_part(const PdbLayout *layout, Part part, Buffer *buffer) {
    static const uint8_t size_fields[] = {24, 28, 32, 36, 40, 52, 48};
    Cursor header = msf_read(&layout->msf, DEBUG_STREAM, 0, DEBUG_HEADER_SIZE, buffer);
    uint64_t offset = DEBUG_HEADER_SIZE;
    for (Part before = 0; before < part; before++)
        offset += bytes_32_at(header, size_fields[before]);
    return msf_read(&layout->msf, DEBUG_STREAM, offset, bytes_32_at(header, size_fields[part]),
                    buffer);
}

static void read_sections(PdbLayout *layout, Cursor streams) {
    const Msf *msf = &layout->msf;
    msf_read(msf, stream_at(streams, 2 * STREAM_TO_ORIGINAL), 0, UINT32_MAX, &layout->to_original);
    unsigned position = layout->to_original.size > 0 ? STREAM_ORIGINAL_SECTIONS : STREAM_SECTIONS;
    msf_read(msf, stream_at(streams, 2 * position), 0, UINT32_MAX, &layout->sections);
}

// Each has a header, two names, and padding to a multiple of four bytes.
// A stream serves one unit at most, so that the file's size bounds the memory of all units.
static uint32_t claim_stream(Map *claimed, uint32_t stream) {
    if (map_get(claimed, stream))
        return UINT32_MAX;
    map_set(claimed, stream, 1);
    return stream;
}

static void read_units(PdbLayout *layout, Cursor units) {
    Map claimed = {0};
    for (const uint8_t *start = units.next; cursor_left(&units) >= UNIT_HEADER_SIZE;) {
        Cursor header = cursor_take(&units, UNIT_HEADER_SIZE);
        uint32_t stream = claim_stream(&claimed, stream_at(header, 34));
        ARRAY_PUSH(layout->units, (PdbUnitPlace){stream, bytes_32_at(header, 36),
                                                 bytes_32_at(header, 40), bytes_32_at(header, 44)});
        bytes_text(&units);
        bytes_text(&units);
        cursor_take(&units, (size_t)(start - units.next) % 4);
    }
    map_free(&claimed);
}

// After a version, each is:  | section: 2 | 0: 2 | offset | size | flags | unit: 2 | ... |
static void read_pieces(PdbLayout *layout, Cursor pieces) {
    size_t size = bytes_32(&pieces) == 0xeffe0000U + 20140516 ? 32 : 28;
    while (cursor_left(&pieces) >= size) {
        Cursor piece = cursor_take(&pieces, size);
        if (!(bytes_32_at(piece, 12) & SECTION_HOLDS_CODE))
            continue;
        uint64_t low = pdb_layout_address(layout, bytes_16_at(piece, 0), bytes_32_at(piece, 4));
        uint32_t unit = bytes_16_at(piece, 16);
        if (low != 0 && unit < layout->units.count)
            range_index_add(&layout->pieces, low, low + bytes_32_at(piece, 8), unit);
    }
}

// Streams that have names are in a hash table:
//
//     | size | names | count | capacity | size | used bits | size | deleted bits | name, stream...
//     |
static void find_names_stream(PdbLayout *layout, Cursor table) {
    Cursor names = cursor_take(&table, bytes_32(&table));
    uint32_t count = bytes_32(&table);
    bytes_32(&table);
    cursor_take(&table, 4 * (uint64_t)bytes_32(&table));
    cursor_take(&table, 4 * (uint64_t)bytes_32(&table));
    for (; count > 0 && !table.failed; count--) {
        Cursor name = bytes_after(names, bytes_32(&table));
        uint32_t stream = bytes_32(&table);
        if (cursor_left(&name) >= sizeof "/names" &&
            memcmp(name.next, "/names", sizeof "/names") == 0)
            layout->names_stream = stream;
    }
}

void pdb_layout_load(PdbLayout *layout) {
    Buffer bytes = {0};
    read_sections(layout, read_part(layout, PART_STREAMS, &bytes));
    read_units(layout, read_part(layout, PART_UNITS, &bytes));
    read_pieces(layout, read_part(layout, PART_PIECES, &bytes));
    find_names_stream(layout,
                      msf_read(&layout->msf, INFO_STREAM, INFO_HEADER_SIZE, UINT32_MAX, &bytes));
    buffer_free(&bytes);
}

void pdb_layout_close(PdbLayout *layout) {
    msf_close(&layout->msf);
    free(layout->units.items);
    range_index_free(&layout->pieces);
    buffer_free(&layout->sections);
    buffer_free(&layout->to_original);
    string_pool_free(&layout->texts);
    map_free(&layout->file_names);
    buffer_free(&layout->scratch);
}

uint64_t pdb_layout_address(const PdbLayout *layout, uint32_t section, uint32_t offset) {
    uint64_t header = (uint64_t)(section - 1) * SECTION_HEADER_SIZE;
    uint64_t start = bytes_32_at(bytes_of(&layout->sections), header + 12);
    return start ? start + offset : 0;
}

uint32_t pdb_layout_original(const PdbLayout *layout, uint32_t address) {
    if (layout->to_original.size == 0)
        return address;
    Cursor pairs = bytes_of(&layout->to_original);
    size_t count = bytes_count_up_to(pairs, 8, address);
    uint32_t original = count ? bytes_32_at(pairs, 8 * count - 4) : 0;
    return original ? original + (address - bytes_32_at(pairs, 8 * count - 8)) : 0;
}

static const char *read_name(PdbLayout *layout, uint32_t offset, size_t most) {
    return bytes_text_at(msf_read(&layout->msf, layout->names_stream,
                                  (uint64_t)NAMES_HEADER_SIZE + offset, most, &layout->scratch),
                         0);
}

const char *pdb_layout_file_name(PdbLayout *layout, uint32_t offset) {
    uint32_t number = map_get(&layout->file_names, offset);
    if (number == 0) {
        const char *name = read_name(layout, offset, USUAL_PATH);
        if (!*name)
            name = read_name(layout, offset, LONGEST_PATH);
        number = string_pool_add(&layout->texts, name, strlen(name));
        map_set(&layout->file_names, offset, number);
    }
    const char *name = string_pool_text(&layout->texts, number);
    return *name ? name : NULL;
}
