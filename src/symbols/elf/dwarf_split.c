#include "symbols/elf/dwarf_split.h"

#include "base/text.h"

#include <dwarf.h>

typedef struct {
    ElfFile *file;
    DebugSections sections;
    Section index;
} Package;

struct SplitUnits {
    const Places *places;
    const ElfFile *debug;
    DebugSections *sections;
    Package package;
    ARRAY_OF(DwarfStore *) stores;
    ARRAY_OF(DebugSections *) objects; // of .dwo files
};

// One skeleton's search.
typedef struct {
    SplitUnits *splits;
    DebugEntry skeleton;
    uint64_t id;
    Unit *found;
} Wanted;

SplitUnits *split_units_open(const Places *places, const ElfFile *debug, DebugSections *sections) {
    SplitUnits *splits = memory_zeroed(1, sizeof *splits);
    *splits = (SplitUnits){.places = places, .debug = debug, .sections = sections};
    return splits;
}

static void package_close(Package *package) {
    debug_sections_close(&package->sections);
    section_close(&package->index);
}

void split_units_close(SplitUnits *splits) {
    if (!splits)
        return;
    for (size_t index = 0; index < splits->stores.count; index++)
        dwarf_store_close(splits->stores.items[index]);
    for (size_t index = 0; index < splits->objects.count; index++) {
        debug_sections_close(splits->objects.items[index]);
        free(splits->objects.items[index]);
    }
    package_close(&splits->package);
    elf_file_close(splits->package.file);
    free(splits->stores.items);
    free(splits->objects.items);
    free(splits);
}

static uint64_t id_of(DebugEntry *root) {
    uint64_t id = 0;
    if (!entry_number(root, DW_AT_GNU_dwo_id, &id))
        dwarf_cu_info(root->die.cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

// Addresses, and before DWARF 5 also range lists, stay in the skeleton's file.
static Slice skeleton_slice(Wanted *wanted, DebugKind kind, unsigned base, unsigned old_base) {
    Slice slice = {&wanted->splits->sections->of[kind], 0, UINT64_MAX};
    if (!entry_number(&wanted->skeleton, base, &slice.offset))
        entry_number(&wanted->skeleton, old_base, &slice.offset);
    return slice;
}

static bool take_unit(Wanted *wanted, Slices *slices) {
    slices->of[DEBUG_ADDR] =
        skeleton_slice(wanted, DEBUG_ADDR, DW_AT_addr_base, DW_AT_GNU_addr_base);
    slices->of[DEBUG_RANGES] =
        skeleton_slice(wanted, DEBUG_RANGES, DW_AT_GNU_ranges_base, DW_AT_GNU_ranges_base);
    DwarfStore *store = dwarf_store_open(slices, wanted->skeleton.unit->code, NULL);
    for (Unit *unit = dwarf_store_unit(store, 0); unit; unit = dwarf_store_unit(store, unit->end)) {
        DebugEntry root;
        if (unit_root(unit, &root) && id_of(&root) == wanted->id) {
            unit->split = true;
            dwarf_lowpc(&wanted->skeleton.die, &unit->base_address);
            ARRAY_PUSH(wanted->splits->stores, store);
            wanted->found = unit;
            return true;
        }
    }
    dwarf_store_close(store);
    return false;
}

// Version 2 of the index, from before DWARF 5, uses 8 for macros; such units never read that slice.
static DebugKind kind_of_column(uint64_t column) {
    switch (column) {
    case DW_SECT_INFO:
        return DEBUG_INFO;
    case DW_SECT_ABBREV:
        return DEBUG_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return DEBUG_STR_OFFSETS;
    case DW_SECT_RNGLISTS:
        return DEBUG_RNGLISTS;
    default:
        return DEBUG_KINDS;
    }
}

static uint64_t cell(Cursor table, uint64_t index, size_t size) {
    cursor_take(&table, index * size);
    return bytes_fixed(&table, size);
}

// .debug_cu_index, with rows numbered from 1:
//
//     | version | columns | units | slots | id of each slot | row of each slot |
//     | section of each column | offsets, by row and column | sizes, likewise |
static bool take_from_package(Wanted *wanted, Package *package) {
    Cursor index = section_load_all(&package->index);
    cursor_take(&index, 4);
    uint64_t columns = bytes_fixed(&index, 4), units = bytes_fixed(&index, 4);
    uint64_t slots = bytes_fixed(&index, 4);
    Cursor ids = cursor_take(&index, slots * 8), rows = cursor_take(&index, slots * 4);
    Cursor kinds = cursor_take(&index, columns * 4);
    Cursor offsets = cursor_take(&index, units * columns * 4);
    Cursor sizes = cursor_take(&index, units * columns * 4);
    if (index.failed)
        return false;
    uint64_t row = 0, slot = wanted->id, stride = wanted->id >> 32 | 1;
    for (uint64_t tried = 0; row == 0 && tried < slots; tried++, slot += stride)
        if (cell(ids, slot & (slots - 1), 8) == wanted->id)
            row = cell(rows, slot & (slots - 1), 4);
    if (row == 0 || row > units)
        return false;
    Slices slices = {.of[DEBUG_STR] = {&package->sections.of[DEBUG_STR], 0, UINT64_MAX}};
    for (uint64_t column = 0; column < columns; column++) {
        DebugKind kind = kind_of_column(cell(kinds, column, 4));
        uint64_t at = (row - 1) * columns + column;
        if (kind != DEBUG_KINDS)
            slices.of[kind] =
                (Slice){&package->sections.of[kind], cell(offsets, at, 4), cell(sizes, at, 4)};
    }
    return take_unit(wanted, &slices);
}

static bool is_package(const ElfFile *file, void *context) {
    Wanted *wanted = context;
    Package *package = &wanted->splits->package;
    debug_sections_open(&package->sections, file, ".dwo");
    package->index = section_open(file, "cu_index", "");
    if (take_from_package(wanted, package))
        return true;
    package_close(package);
    return false;
}

// A package has no build id. It is the right one if it holds a unit that the module asks for.
static void seek_package(Wanted *wanted) {
    SplitUnits *splits = wanted->splits;
    Hunt hunt = {splits->places, is_package, wanted, NULL};
    hunt_directories(&hunt, "%s.dwp", splits->places->name);
    hunt_directories(&hunt, "%s.dwp", splits->places->path);
    hunt_path(&hunt, "%s.dwp", splits->places->path);
    if (splits->debug->path)
        hunt_path(&hunt, "%s.dwp", splits->debug->path);
    hunt_path(&hunt, "/usr/lib/debug/%s.dwp", splits->places->path);
    splits->package.file = hunt.found;
}

static bool is_object(const ElfFile *file, void *context) {
    Wanted *wanted = context;
    DebugSections *sections = memory_zeroed(1, sizeof *sections);
    debug_sections_open(sections, file, ".dwo");
    // A program may have thousands of these files, so none stays open.
    for (size_t kind = 0; kind < DEBUG_KINDS; kind++)
        section_load_all(&sections->of[kind]);
    Slices slices = slices_of_whole(sections);
    if (take_unit(wanted, &slices)) {
        ARRAY_PUSH(wanted->splits->objects, sections);
        return true;
    }
    debug_sections_close(sections);
    free(sections);
    return false;
}

static void seek_object(Wanted *wanted, const char *name) {
    const Places *places = wanted->splits->places;
    const char *compiled_in = entry_text(&wanted->skeleton, DW_AT_comp_dir);
    Hunt hunt = {places, is_object, wanted, NULL};
    hunt_directories(&hunt, "%s", name);
    hunt_directories(&hunt, "%s", text_base_name(name));
    if (name[0] == '/')
        hunt_path(&hunt, "%s", name);
    else if (compiled_in)
        hunt_path(&hunt, "%s/%s", compiled_in, name);
    hunt_path(&hunt, "%s/%s", places->folder, name);
    hunt_path(&hunt, "%s/%s", places->folder, text_base_name(name));
    elf_file_close(hunt.found);
}

Unit *split_units_find(SplitUnits *splits, Unit *skeleton) {
    Wanted wanted = {.splits = splits};
    if (!unit_root(skeleton, &wanted.skeleton))
        return NULL;
    const char *name = entry_text(&wanted.skeleton, DW_AT_dwo_name);
    if (!name && !(name = entry_text(&wanted.skeleton, DW_AT_GNU_dwo_name)))
        return NULL;
    wanted.id = id_of(&wanted.skeleton);
    if (splits->package.file)
        take_from_package(&wanted, &splits->package);
    else
        seek_package(&wanted);
    if (!wanted.found)
        seek_object(&wanted, name);
    return wanted.found;
}
