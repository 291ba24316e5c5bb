#include "symbols/elf/dwarf_store.h"

#include "symbols/dwarf_lines.h"
#include "symbols/elf/dwarf_image.h"
#include "symbols/elf/dwarf_scopes.h"

#include <dwarf.h>

enum {
    ROOT_SIZE = 4096 // enough for a unit's header and its own entry
};

static const char *const NAMES[DEBUG_KINDS] = {
    [DEBUG_INFO] = "info",         [DEBUG_ABBREV] = "abbrev",           [DEBUG_STR] = "str",
    [DEBUG_LINE_STR] = "line_str", [DEBUG_STR_OFFSETS] = "str_offsets", [DEBUG_ADDR] = "addr",
    [DEBUG_RANGES] = "ranges",     [DEBUG_RNGLISTS] = "rnglists",
};

struct DwarfStore {
    Slices slices;
    CodeSpan code;
    DwarfImage image; // its `dwarf` is NULL if libdw refused the sections
    DwarfStore *common;
    ARRAY_OF(Unit *) units; // those found so far, in order
};

void debug_sections_open(DebugSections *sections, const ElfFile *file, const char *suffix) {
    for (size_t kind = 0; kind < DEBUG_KINDS; kind++)
        sections->of[kind] = section_open(file, NAMES[kind], suffix);
}

void debug_sections_close(DebugSections *sections) {
    for (size_t kind = 0; kind < DEBUG_KINDS; kind++)
        section_close(&sections->of[kind]);
}

Slices slices_of_whole(DebugSections *sections) {
    Slices slices;
    for (size_t kind = 0; kind < DEBUG_KINDS; kind++)
        slices.of[kind] = (Slice){&sections->of[kind], 0, sections->of[kind].size};
    return slices;
}

static Cursor slice_load(const Slice *slice, uint64_t offset, uint64_t size) {
    if (offset >= slice->size)
        return (Cursor){.failed = true};
    return section_load(slice->section, slice->offset + offset, MIN_OF(size, slice->size - offset));
}

DwarfStore *dwarf_store_open(const Slices *slices, CodeSpan code, DwarfStore *common) {
    DwarfStore *store = memory_zeroed(1, sizeof *store);
    store->code = code;
    ImageSection parts[DEBUG_KINDS];
    size_t count = 0;
    for (size_t kind = 0; kind < DEBUG_KINDS; kind++) {
        Slice slice = slices->of[kind];
        if (!slice.section || slice.offset >= slice.section->size || slice.size == 0)
            continue;
        slice.size = MIN_OF(slice.size, slice.section->size - slice.offset);
        store->slices.of[kind] = slice;
        // Entries and their strings are most of the bytes, and few of them are ever needed.
        if (kind != DEBUG_INFO && kind != DEBUG_STR)
            slice_load(&slice, 0, slice.size);
        parts[count++] =
            (ImageSection){NAMES[kind], slice.section->bytes + slice.offset, slice.size};
    }
    // dwz may move nothing but strings, and libdw refuses a file without entries.
    static uint8_t no_entries[4];
    if (!store->slices.of[DEBUG_INFO].section)
        parts[count++] = (ImageSection){NAMES[DEBUG_INFO], no_entries, sizeof no_entries};
    store->image = dwarf_image_open(parts, count);
    if (store->image.dwarf && common && common->image.dwarf) {
        store->common = common;
        dwarf_setalt(store->image.dwarf, common->image.dwarf);
    }
    return store;
}

void dwarf_store_close(DwarfStore *store) {
    if (!store)
        return;
    for (size_t index = 0; index < store->units.count; index++) {
        Unit *unit = store->units.items[index];
        scopes_free(unit->scopes);
        line_table_free(unit->lines);
        free(unit);
    }
    free(store->units.items);
    dwarf_image_close(&store->image);
    free(store);
}

static uint64_t known_end(const DwarfStore *store) {
    return store->units.count ? store->units.items[store->units.count - 1]->end : 0;
}

// libdw finds a unit by reading the start of all those before it, so these are loaded in order.
static bool add_next_unit(DwarfStore *store) {
    const Slice *info = &store->slices.of[DEBUG_INFO];
    Unit unit = {.store = store, .offset = known_end(store), .code = store->code};
    Dwarf_Off end;
    size_t header_size;
    if (slice_load(info, unit.offset, ROOT_SIZE).failed ||
        dwarf_next_unit(store->image.dwarf, unit.offset, &end, &header_size, &unit.version, NULL,
                        &unit.address_size, &unit.offset_size, NULL, NULL) != 0)
        return false;
    unit.root_offset = unit.offset + header_size;
    unit.end = end;
    if (unit.end < unit.root_offset || unit.end > info->size)
        return false;
    Unit *kept = memory_zeroed(1, sizeof *kept);
    *kept = unit;
    ARRAY_PUSH(store->units, kept);
    return true;
}

Unit *dwarf_store_unit(DwarfStore *store, uint64_t offset) {
    while (offset >= known_end(store))
        if (!store->image.dwarf || !add_next_unit(store))
            return NULL;
    size_t first = 0;
    for (size_t last = store->units.count - 1; first < last;) {
        size_t middle = first + (last - first) / 2;
        if (store->units.items[middle]->end <= offset)
            first = middle + 1;
        else
            last = middle;
    }
    return store->units.items[first];
}

bool unit_root(Unit *unit, DebugEntry *root) {
    root->unit = unit;
    return unit->root_offset < unit->end &&
           dwarf_offdie(unit->store->image.dwarf, unit->root_offset, &root->die);
}

const uint8_t *unit_load(Unit *unit) {
    const Slice *info = &unit->store->slices.of[DEBUG_INFO];
    if (!unit->loaded)
        slice_load(info, unit->offset, unit->end - unit->offset);
    unit->loaded = true;
    return info->section->bytes + info->offset + unit->end;
}

static void load_text(const DwarfStore *store, const char *text) {
    Section *strings = store ? store->slices.of[DEBUG_STR].section : NULL;
    if (strings)
        section_text(strings, section_offset_of(strings, text));
}

const char *entry_text(DebugEntry *entry, unsigned attribute) {
    Dwarf_Attribute value;
    const char *text = dwarf_formstring(dwarf_attr(&entry->die, attribute, &value));
    if (!text)
        return NULL;
    load_text(entry->unit->store, text);
    load_text(entry->unit->store->common, text);
    return *text ? text : NULL;
}

static Cursor raw_value(const DebugEntry *entry, const Dwarf_Attribute *value) {
    const Section *info = entry->unit->store->slices.of[DEBUG_INFO].section;
    uint64_t offset = section_offset_of(info, value->valp);
    return cursor_over(value->valp, offset < info->size ? info->size - offset : 0);
}

bool entry_number(DebugEntry *entry, unsigned attribute, uint64_t *number) {
    Dwarf_Attribute value;
    if (!dwarf_attr(&entry->die, attribute, &value))
        return false;
    // libdw would check offsets against sections that it has not been given.
    Cursor raw = raw_value(entry, &value);
    if (value.form == DW_FORM_sec_offset)
        *number = bytes_fixed(&raw, entry->unit->offset_size);
    else if (value.form == DW_FORM_data4 || value.form == DW_FORM_data8)
        *number = bytes_fixed(&raw, value.form == DW_FORM_data4 ? 4 : 8);
    else if (value.form == DW_FORM_rnglistx)
        *number = cursor_varint(&raw);
    else
        return dwarf_formudata(&value, number) == 0;
    return !raw.failed;
}

static bool entry_at(DwarfStore *store, uint64_t offset, DebugEntry *entry) {
    Unit *unit = store ? dwarf_store_unit(store, offset) : NULL;
    if (!unit || offset < unit->root_offset)
        return false;
    unit_load(unit);
    entry->unit = unit;
    return dwarf_offdie(store->image.dwarf, offset, &entry->die);
}

bool entry_follow(DebugEntry *entry, unsigned attribute, DebugEntry *target) {
    Dwarf_Attribute value;
    if (!dwarf_attr(&entry->die, attribute, &value))
        return false;
    Unit *unit = entry->unit;
    Cursor raw = raw_value(entry, &value);
    switch (value.form) {
    case DW_FORM_ref_addr: {
        size_t size = unit->version == 2 ? unit->address_size : unit->offset_size;
        return entry_at(unit->store, bytes_fixed(&raw, size), target);
    }
    case DW_FORM_GNU_ref_alt:
        return entry_at(unit->store->common, bytes_fixed(&raw, unit->offset_size), target);
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        target->unit = unit;
        return dwarf_formref_die(&value, &target->die);
    default:
        return false;
    }
}

// Where the entry's list starts in a split unit's .debug_rnglists, or 0 if it has no list.
static ptrdiff_t split_list_position(DebugEntry *entry) {
    uint64_t number;
    Dwarf_Attribute value;
    if (!entry_number(entry, DW_AT_ranges, &number))
        return 0;
    const Slice *lists = &entry->unit->store->slices.of[DEBUG_RNGLISTS];
    if (dwarf_whatform(dwarf_attr(&entry->die, DW_AT_ranges, &value)) == DW_FORM_rnglistx) {
        uint64_t size = entry->unit->offset_size, table = size == 8 ? 20 : 12;
        Cursor slot = slice_load(lists, table + number * size, size);
        number = table + bytes_fixed(&slot, size);
    }
    return number > 1 && number < lists->size ? (ptrdiff_t)number : 0;
}

// libdw has not seen the skeleton of a split unit, and so starts its lists from a base of 0.
bool entry_next_range(RangeWalk *walk) {
    DebugEntry *entry = walk->entry;
    const Unit *unit = entry->unit;
    bool starts_split = unit->split && walk->position == 0;
    if (starts_split && unit->version >= 5) {
        walk->position = split_list_position(entry);
        walk->base = unit->base_address;
    }
    walk->position =
        dwarf_ranges(&entry->die, walk->position, &walk->base, &walk->low, &walk->high);
    if (starts_split && unit->version < 5 && walk->position > 1 && walk->base == 0) {
        walk->base = unit->base_address;
        walk->low += walk->base;
        walk->high += walk->base;
    }
    return walk->position > 0;
}
