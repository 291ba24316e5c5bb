#include "symbols/pe/dwarf_reader.h"

#include "base/sorted.h"
#include "symbols/dwarf_codes.h"

enum {
    USUAL_ROOT = 2048, // bytes of a unit's header and its own entry
    // Limits on what a damaged file can make one entry cost.
    MOST_ATTRIBUTES = 256,
    MOST_RANGES = 1 << 20,
};

static Cursor section_at(const DwarfReader *reader, DwarfSection section, uint64_t offset) {
    return bytes_after(bytes_of(&reader->sections[section]), offset);
}

static Cursor read_info(const DwarfReader *reader, uint64_t offset, uint64_t size, Buffer *buffer) {
    return pe_file_read_section(reader->file, reader->info, offset, size, buffer);
}

// An abbreviation is:  | code | tag | has children: 1 | attribute, form... | 0, 0 |
static Cursor find_layout(const DwarfReader *reader, DwarfUnit *unit, uint64_t code) {
    const uint8_t *start = reader->sections[DWARF_ABBREVIATIONS].bytes;
    for (uint64_t next; !map_get(&unit->layouts, code) && (next = cursor_varint(&unit->unread));) {
        map_set(&unit->layouts, next, (uint32_t)(unit->unread.next - start));
        cursor_varint(&unit->unread);
        bytes_fixed(&unit->unread, 1);
        for (uint64_t attribute = 1, form = 0; attribute != 0 || form != 0;) {
            attribute = cursor_varint(&unit->unread);
            form = cursor_varint(&unit->unread);
            if (form == DW_FORM_implicit_const)
                cursor_varint(&unit->unread);
        }
    }
    uint32_t offset = map_get(&unit->layouts, code);
    return section_at(reader, DWARF_ABBREVIATIONS, offset ? offset : UINT64_MAX);
}

// The bytes of a form that is a plain number, or 0.
static size_t fixed_size(const DwarfUnit *unit, uint64_t form) {
    static const uint8_t sizes[] = {
        [DW_FORM_data1] = 1,    [DW_FORM_data2] = 2,   [DW_FORM_data4] = 4,
        [DW_FORM_data8] = 8,    [DW_FORM_ref1] = 1,    [DW_FORM_ref2] = 2,
        [DW_FORM_ref4] = 4,     [DW_FORM_ref8] = 8,    [DW_FORM_strx1] = 1,
        [DW_FORM_strx2] = 2,    [DW_FORM_strx3] = 3,   [DW_FORM_strx4] = 4,
        [DW_FORM_addrx1] = 1,   [DW_FORM_addrx2] = 2,  [DW_FORM_addrx3] = 3,
        [DW_FORM_addrx4] = 4,   [DW_FORM_flag] = 1,    [DW_FORM_ref_sup4] = 4,
        [DW_FORM_ref_sup8] = 8, [DW_FORM_ref_sig8] = 8};
    if (form == DW_FORM_addr || (form == DW_FORM_ref_addr && unit->version == 2))
        return unit->address_size;
    if (form == DW_FORM_ref_addr || form == DW_FORM_sec_offset || form == DW_FORM_strp ||
        form == DW_FORM_line_strp || form == DW_FORM_strp_sup)
        return unit->offset_size;
    return form < sizeof sizes ? sizes[form] : 0;
}

static uint64_t read_number(const DwarfUnit *unit, uint64_t form, Cursor *bytes, Cursor *layout) {
    size_t size = fixed_size(unit, form);
    if (size > 0)
        return bytes_fixed(bytes, size);
    uint64_t position = unit->offset + unit->bytes.size - cursor_left(bytes);
    switch (form) {
    case DW_FORM_udata:
    case DW_FORM_sdata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
        return cursor_varint(bytes);
    case DW_FORM_implicit_const:
        return bytes_signed(layout);
    case DW_FORM_string:
        bytes_text(bytes);
        return position;
    case DW_FORM_block1:
    case DW_FORM_block2:
    case DW_FORM_block4:
        size = form == DW_FORM_block1 ? 1 : form == DW_FORM_block2 ? 2 : 4;
        cursor_take(bytes, bytes_fixed(bytes, size));
        return 0;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        cursor_sized(bytes);
        return 0;
    case DW_FORM_data16:
        cursor_take(bytes, 16);
        return 0;
    default:
        bytes->failed |= form != DW_FORM_flag_present;
        return 0;
    }
}

static DwarfField field_of(uint64_t attribute) {
    static const uint16_t fields[][2] = {{DW_AT_name, FIELD_NAME},
                                         {DW_AT_linkage_name, FIELD_LINKAGE_NAME},
                                         {DW_AT_MIPS_linkage_name, FIELD_LINKAGE_NAME},
                                         {DW_AT_low_pc, FIELD_LOW},
                                         {DW_AT_high_pc, FIELD_HIGH},
                                         {DW_AT_ranges, FIELD_RANGES},
                                         {DW_AT_abstract_origin, FIELD_ORIGIN},
                                         {DW_AT_specification, FIELD_ORIGIN},
                                         {DW_AT_call_file, FIELD_CALL_FILE},
                                         {DW_AT_call_line, FIELD_CALL_LINE},
                                         {DW_AT_stmt_list, FIELD_LINES},
                                         {DW_AT_comp_dir, FIELD_FOLDER},
                                         {DW_AT_str_offsets_base, FIELD_STRINGS_BASE},
                                         {DW_AT_addr_base, FIELD_ADDRESSES_BASE},
                                         {DW_AT_rnglists_base, FIELD_RANGES_BASE}};
    for (size_t index = 0; index < COUNT_OF(fields); index++)
        if (fields[index][0] == attribute)
            return (DwarfField)fields[index][1];
    return FIELD_COUNT;
}

static bool read_values(DwarfEntry *entry, Cursor *bytes, Cursor layout) {
    entry->tag = cursor_varint(&layout);
    entry->has_children = bytes_fixed(&layout, 1) != 0;
    for (unsigned count = 0; count < MOST_ATTRIBUTES && !bytes->failed; count++) {
        uint64_t attribute = cursor_varint(&layout), form = cursor_varint(&layout);
        if (attribute == 0)
            return !layout.failed;
        form = form == DW_FORM_indirect ? cursor_varint(bytes) : form;
        uint64_t number = read_number(entry->unit, form, bytes, &layout);
        if (form >= DW_FORM_ref1 && form <= DW_FORM_ref_udata)
            number += entry->unit->offset;
        DwarfField field = field_of(attribute);
        if (field != FIELD_COUNT && form != DW_FORM_ref_sig8)
            entry->values[field] = (DwarfValue){form, number};
    }
    return false;
}

static bool read_entry(const DwarfReader *reader, DwarfUnit *unit, uint64_t offset,
                       DwarfEntry *entry) {
    *entry = (DwarfEntry){.unit = unit, .offset = offset};
    Cursor bytes = bytes_after(bytes_of(&unit->bytes), offset - unit->offset);
    uint64_t code = cursor_varint(&bytes);
    bool sound = code == 0 || read_values(entry, &bytes, find_layout(reader, unit, code));
    entry->end = unit->offset + unit->bytes.size - cursor_left(&bytes);
    return sound && !bytes.failed;
}

bool dwarf_reader_entry(DwarfReader *reader, uint64_t offset, DwarfEntry *entry) {
    size_t first = SORTED_COUNT_UP_TO(reader->units, end, offset);
    if (first == reader->units.count || offset < reader->units.items[first].root)
        return false;
    DwarfUnit *unit = &reader->units.items[first];
    if (!unit->bytes.bytes)
        read_info(reader, unit->offset, unit->end - unit->offset, &unit->bytes);
    return read_entry(reader, unit, offset, entry);
}

static uint64_t table_item(const DwarfReader *reader, DwarfSection section, uint64_t base,
                           uint64_t index, size_t size) {
    Cursor item = section_at(reader, section, base + index * size);
    return bytes_fixed(&item, size);
}

const char *dwarf_reader_text(const DwarfReader *reader, const DwarfEntry *entry,
                              DwarfField field) {
    const DwarfUnit *unit = entry->unit;
    DwarfValue value = entry->values[field];
    Cursor bytes = {0};
    if (value.form == DW_FORM_string)
        bytes = bytes_after(bytes_of(&unit->bytes), value.number - unit->offset);
    else if (value.form == DW_FORM_strp)
        bytes = section_at(reader, DWARF_STRINGS, value.number);
    else if (value.form == DW_FORM_line_strp)
        bytes = section_at(reader, DWARF_LINE_STRINGS, value.number);
    else if (value.form == DW_FORM_strx ||
             (value.form >= DW_FORM_strx1 && value.form <= DW_FORM_strx4))
        bytes = section_at(reader, DWARF_STRINGS,
                           table_item(reader, DWARF_STRING_OFFSETS, unit->strings_base,
                                      value.number, unit->offset_size));
    const char *text = bytes_text(&bytes);
    return *text ? text : NULL;
}

static uint64_t listed_address(const DwarfReader *reader, const DwarfUnit *unit, uint64_t index) {
    return table_item(reader, DWARF_ADDRESSES, unit->addresses_base, index, unit->address_size);
}

static bool is_listed_address(uint64_t form) {
    return form == DW_FORM_addrx || (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static uint64_t address_of(const DwarfReader *reader, const DwarfEntry *entry, DwarfField field) {
    DwarfValue value = entry->values[field];
    return is_listed_address(value.form) ? listed_address(reader, entry->unit, value.number)
                                         : value.number;
}

static void add_span(const DwarfReader *reader, uint64_t low, uint64_t high, CodeSpans *spans) {
    if (code_span_holds(reader->code, low) && low < high)
        ARRAY_PUSH(*spans, (CodeSpan){low, high});
}

static void add_old_list(const DwarfReader *reader, const DwarfUnit *unit, Cursor list,
                         CodeSpans *spans) {
    uint64_t base = unit->base, new_base_mark = unit->address_size == 4 ? UINT32_MAX : UINT64_MAX;
    for (unsigned count = 0; count < MOST_RANGES; count++) {
        uint64_t low = bytes_fixed(&list, unit->address_size);
        uint64_t high = bytes_fixed(&list, unit->address_size);
        if (low == 0 && high == 0)
            return;
        if (low == new_base_mark)
            base = high;
        else
            add_span(reader, base + low, base + high, spans);
    }
}

static uint64_t read_bound(const DwarfReader *reader, const DwarfUnit *unit, uint64_t kind,
                           Cursor *list) {
    if (kind >= DW_RLE_base_address)
        return bytes_fixed(list, unit->address_size);
    uint64_t number = cursor_varint(list);
    return kind == DW_RLE_offset_pair ? number : listed_address(reader, unit, number);
}

static void add_list(const DwarfReader *reader, const DwarfUnit *unit, Cursor list,
                     CodeSpans *spans) {
    uint64_t base = unit->base;
    for (unsigned count = 0; count < MOST_RANGES; count++) {
        uint64_t kind = bytes_fixed(&list, 1), low = read_bound(reader, unit, kind, &list);
        if (kind == DW_RLE_end_of_list || kind > DW_RLE_start_length)
            return;
        if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx)
            base = low;
        else if (kind == DW_RLE_offset_pair)
            add_span(reader, base + low, base + cursor_varint(&list), spans);
        else if (kind == DW_RLE_startx_length || kind == DW_RLE_start_length)
            add_span(reader, low, low + cursor_varint(&list), spans);
        else
            add_span(reader, low, read_bound(reader, unit, kind, &list), spans);
    }
}

void dwarf_reader_spans(const DwarfReader *reader, const DwarfEntry *entry, CodeSpans *spans) {
    const DwarfUnit *unit = entry->unit;
    DwarfValue list = entry->values[FIELD_RANGES];
    spans->count = 0;
    if (list.form == DW_FORM_rnglistx)
        list.number = unit->ranges_base + table_item(reader, DWARF_RANGES, unit->ranges_base,
                                                     list.number, unit->offset_size);
    if (list.form != 0 && unit->version >= 5) {
        add_list(reader, unit, section_at(reader, DWARF_RANGES, list.number), spans);
    } else if (list.form != 0) {
        add_old_list(reader, unit, section_at(reader, DWARF_OLD_RANGES, list.number), spans);
    } else {
        uint64_t low = address_of(reader, entry, FIELD_LOW), form = entry->values[FIELD_HIGH].form;
        bool is_size = form != DW_FORM_addr && !is_listed_address(form);
        add_span(reader, low, address_of(reader, entry, FIELD_HIGH) + (is_size ? low : 0), spans);
    }
}

// | length | version: 2 | since 5: kind: 1, address size: 1 | abbreviations | before: address size
// |
static bool read_header(const DwarfReader *reader, DwarfUnit *unit) {
    Cursor header = read_info(reader, unit->offset, USUAL_ROOT, &unit->bytes);
    uint64_t length = bytes_length(&header, &unit->offset_size);
    unit->end = unit->offset + unit->bytes.size - cursor_left(&header) + length;
    unit->version = bytes_16(&header);
    if (unit->version >= 5)
        unit->address_size = (uint8_t)(bytes_16(&header) >> 8);
    unit->unread = section_at(reader, DWARF_ABBREVIATIONS, bytes_fixed(&header, unit->offset_size));
    if (unit->version < 5)
        unit->address_size = (uint8_t)bytes_fixed(&header, 1);
    unit->root = unit->offset + unit->bytes.size - cursor_left(&header);
    return !header.failed && length <= reader->info->file_size && unit->version >= 2 &&
           unit->version <= 5 && (unit->address_size == 4 || unit->address_size == 8);
}

static void index_unit(DwarfReader *reader, DwarfUnit *unit, CodeSpans *spans) {
    DwarfEntry root;
    if (!read_entry(reader, unit, unit->root, &root)) {
        read_info(reader, unit->offset, unit->end - unit->offset, &unit->bytes);
        if (!read_entry(reader, unit, unit->root, &root))
            return;
    }
    unit->strings_base = root.values[FIELD_STRINGS_BASE].number;
    unit->addresses_base = root.values[FIELD_ADDRESSES_BASE].number;
    unit->ranges_base = root.values[FIELD_RANGES_BASE].number;
    unit->base = address_of(reader, &root, FIELD_LOW);
    dwarf_reader_spans(reader, &root, spans);
    for (size_t index = 0; index < spans->count; index++)
        range_index_add(&reader->by_address, spans->items[index].low, spans->items[index].high,
                        reader->units.count);
}

static void list_units(DwarfReader *reader) {
    CodeSpans spans = {0};
    for (uint64_t offset = 0;;) {
        DwarfUnit unit = {.offset = offset};
        bool sound = read_header(reader, &unit);
        Cursor layouts = unit.unread;
        if (sound)
            index_unit(reader, &unit, &spans);
        // Most units are never needed again.
        buffer_free(&unit.bytes);
        map_free(&unit.layouts);
        unit.unread = layouts;
        if (!sound)
            break;
        ARRAY_PUSH(reader->units, unit);
        offset = unit.end;
    }
    free(spans.items);
}

void dwarf_reader_open(DwarfReader *reader, const PeFile *file) {
    static const char *const names[DWARF_SECTIONS] = {
        ".debug_abbrev", ".debug_str",    ".debug_line_str", ".debug_str_offsets",
        ".debug_addr",   ".debug_ranges", ".debug_rnglists"};
    *reader = (DwarfReader){
        .file = file, .info = pe_file_section_named(file, ".debug_info"), .code = {UINT64_MAX, 0}};
    for (size_t index = 0; index < DWARF_SECTIONS; index++)
        pe_file_read_section(file, pe_file_section_named(file, names[index]), 0, UINT32_MAX,
                             &reader->sections[index]);
    for (size_t index = 0; index < file->sections.count; index++) {
        const PeSection *section = &file->sections.items[index];
        uint64_t low = file->base + section->address;
        if (section->is_code)
            reader->code = (CodeSpan){MIN_OF(reader->code.low, low),
                                      MAX_OF(reader->code.high, low + section->size)};
    }
    list_units(reader);
}

void dwarf_reader_close(DwarfReader *reader) {
    for (size_t index = 0; index < reader->units.count; index++) {
        buffer_free(&reader->units.items[index].bytes);
        map_free(&reader->units.items[index].layouts);
    }
    for (size_t index = 0; index < DWARF_SECTIONS; index++)
        buffer_free(&reader->sections[index]);
    free(reader->units.items);
    range_index_free(&reader->by_address);
}
