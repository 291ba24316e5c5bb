#include "symbols/elf/debug_info.h"

#include "base/map.h"
#include "symbols/elf/dwarf_split.h"
#include "symbols/range_index.h"

#include <dwarf.h>

struct DebugInfo {
    const ElfFile *file, *common_file;
    const Places *places;
    CodeSpan code;
    DebugSections sections, common_sections;
    Section lines;
    DwarfStore *store, *common; // `store` is NULL until the first search
    SplitUnits *splits;
    RangeIndex units; // the value is the unit's offset
    Map listed;       // the offsets of the units that .debug_aranges covers
    bool all_listed;
};

static CodeSpan code_of(const ElfFile *file) {
    CodeSpan code = {UINT64_MAX, 0};
    for (size_t index = 0; index < file->section_count; index++) {
        const GElf_Shdr *section = &file->sections[index];
        if ((section->sh_flags & SHF_EXECINSTR) && section->sh_size > 0) {
            code.low = MIN_OF(code.low, section->sh_addr);
            code.high = MAX_OF(code.high, section->sh_addr + section->sh_size);
        }
    }
    return code;
}

DebugInfo *debug_info_open(const ElfFile *file, const ElfFile *common, const Places *places) {
    DebugInfo *info = memory_zeroed(1, sizeof *info);
    *info = (DebugInfo){.file = file, .common_file = common, .places = places};
    info->code = code_of(file);
    return info;
}

void debug_info_close(DebugInfo *info) {
    if (!info)
        return;
    split_units_close(info->splits);
    dwarf_store_close(info->store);
    dwarf_store_close(info->common);
    debug_sections_close(&info->sections);
    debug_sections_close(&info->common_sections);
    section_close(&info->lines);
    range_index_free(&info->units);
    map_free(&info->listed);
    free(info);
}

// One unit's part of .debug_aranges, after its length:
//
//     | version | unit offset | address size | segment size | padding | address, size | ... |
static void list_unit_from_table(DebugInfo *info, Cursor table, uint8_t offset_size) {
    uint64_t version = bytes_fixed(&table, 2), unit = bytes_fixed(&table, offset_size);
    uint64_t address_size = bytes_fixed(&table, 1), segment_size = bytes_fixed(&table, 1);
    if (version != 2 || segment_size != 0 || (address_size != 4 && address_size != 8))
        return;
    uint64_t header_size = offset_size == 8 ? 24 : 12;
    cursor_take(&table, (0 - header_size) % (2 * address_size));
    while (cursor_left(&table) >= 2 * address_size) {
        uint64_t low = bytes_fixed(&table, address_size), size = bytes_fixed(&table, address_size);
        if (code_span_holds(info->code, low))
            range_index_add(&info->units, low, low + size, unit);
    }
    map_set(&info->listed, unit, 1);
}

// dwarf_getaranges would touch every unit, and so need all of .debug_info decompressed.
static void list_units_from_table(DebugInfo *info) {
    Section section = section_open(info->file, "aranges", "");
    for (Cursor tables = section_load_all(&section); cursor_left(&tables) > 0;) {
        uint8_t offset_size;
        uint64_t length = bytes_length(&tables, &offset_size);
        list_unit_from_table(info, cursor_take(&tables, length), offset_size);
    }
    section_close(&section);
}

// clang writes no .debug_aranges, so the table may cover all, some or none of the units.
static void list_other_units(DebugInfo *info) {
    info->all_listed = true;
    for (Unit *unit = dwarf_store_unit(info->store, 0); unit;
         unit = dwarf_store_unit(info->store, unit->end)) {
        DebugEntry root;
        if (map_get(&info->listed, unit->offset) || !unit_root(unit, &root))
            continue;
        for (RangeWalk walk = {.entry = &root}; entry_next_range(&walk);)
            if (code_span_holds(info->code, walk.low))
                range_index_add(&info->units, walk.low, walk.high, unit->offset);
    }
    map_free(&info->listed);
}

static DwarfStore *open_store(const DebugInfo *info, const ElfFile *file, DebugSections *sections) {
    debug_sections_open(sections, file, "");
    Slices slices = slices_of_whole(sections);
    return dwarf_store_open(&slices, info->code, info->common);
}

static void start(DebugInfo *info) {
    if (info->common_file)
        info->common = open_store(info, info->common_file, &info->common_sections);
    info->store = open_store(info, info->file, &info->sections);
    info->lines = section_open(info->file, "line", "");
    info->splits = split_units_open(info->places, info->file, &info->sections);
    list_units_from_table(info);
}

static Unit *unit_at(DebugInfo *info, uint64_t address) {
    if (!info->store)
        start(info);
    const Range *range = range_index_find(&info->units, address);
    if (!range && !info->all_listed) {
        list_other_units(info);
        range = range_index_find(&info->units, address);
    }
    return range ? dwarf_store_unit(info->store, range->value) : NULL;
}

static Cursor load_lines(void *context, uint64_t offset, uint64_t size) {
    return section_load(&((DebugInfo *)context)->lines, offset, size);
}

static const char *load_text(void *context, bool of_lines, uint64_t offset) {
    DebugInfo *info = context;
    return section_text(&info->sections.of[of_lines ? DEBUG_LINE_STR : DEBUG_STR], offset);
}

static void prepare(DebugInfo *info, Unit *unit) {
    LineSource source = {
        .load = load_lines,
        .text = load_text,
        .context = info,
        .offset = UINT64_MAX,
        .code = info->code,
    };
    DebugEntry root;
    unit_load(unit);
    if (unit_root(unit, &root) && entry_number(&root, DW_AT_stmt_list, &source.offset))
        source.folder = entry_text(&root, DW_AT_comp_dir);
    unit->lines = line_table_read(&source);
    Unit *split = split_units_find(info->splits, unit);
    unit->full = split ? split : unit;
}

LineTable *debug_info_at(DebugInfo *info, uint64_t address, DebugEntries *chain) {
    chain->count = 0;
    Unit *unit = code_span_holds(info->code, address) ? unit_at(info, address) : NULL;
    if (!unit)
        return NULL;
    if (!unit->full)
        prepare(info, unit);
    scopes_at(unit->full, address, chain);
    return unit->lines;
}
