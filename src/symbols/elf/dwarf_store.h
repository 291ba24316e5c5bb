// One set of DWARF sections, its units, and libdw's view of them.
//
// libdw is handed sections in memory and never a file. It therefore maps nothing, opens nothing,
// and needs to know neither zstd nor .dwp. In return, entries and strings must be reached through
// the functions here, which load them first.
#pragma once

#include "base/memory.h"
#include "symbols/dwarf_bytes.h"
#include "symbols/elf/section.h"

#include <elfutils/libdw.h>

typedef enum {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_LINE_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_KINDS,
} DebugKind;

typedef struct {
    Section of[DEBUG_KINDS];
} DebugSections;

// `suffix` is "" or ".dwo".
void debug_sections_open(DebugSections *sections, const ElfFile *file, const char *suffix);
void debug_sections_close(DebugSections *sections);

// The part of a section that a store uses: all of it, or one unit's share.
typedef struct {
    Section *section; // NULL if absent
    uint64_t offset, size;
} Slice;

typedef struct {
    Slice of[DEBUG_KINDS];
} Slices;

Slices slices_of_whole(DebugSections *sections);

typedef struct DwarfStore DwarfStore;

typedef struct Unit {
    DwarfStore *store;
    uint64_t offset, root_offset, end; // in the store's slice of .debug_info
    uint16_t version;
    uint8_t offset_size, address_size;
    bool loaded;
    bool split; // it comes from a .dwo or .dwp, and has the next field from its skeleton
    uint64_t base_address;
    CodeSpan code;         // the module's
    struct Scopes *scopes; // made on first use, like the next two, and freed with the store
    struct LineTable *lines;
    struct Unit *full; // the split unit if this is its skeleton, or else this unit
} Unit;

// An entry, with the unit that holds it.
typedef struct {
    Dwarf_Die die;
    Unit *unit;
} DebugEntry;

// The sections and `common` (dwz's file, or NULL) must outlive the store.
DwarfStore *dwarf_store_open(const Slices *slices, CodeSpan code, DwarfStore *common);
// Accepts NULL.
void dwarf_store_close(DwarfStore *store);

// The unit that holds an offset in .debug_info, or NULL. A unit's `end` is the next one's offset.
Unit *dwarf_store_unit(DwarfStore *store, uint64_t offset);

// The unit's own entry, without loading its children.
bool unit_root(Unit *unit, DebugEntry *root);
// Loads all entries of the unit, and returns where they end.
const uint8_t *unit_load(Unit *unit);

// These fail, or return NULL, if the entry itself lacks the attribute.
const char *entry_text(DebugEntry *entry, unsigned attribute);
bool entry_number(DebugEntry *entry, unsigned attribute, uint64_t *number);
bool entry_follow(DebugEntry *entry, unsigned attribute, DebugEntry *target);

// Goes through the addresses of an entry: set `entry`, zero the rest, and call until false.
typedef struct {
    DebugEntry *entry;
    uint64_t low, high;
    ptrdiff_t position;
    Dwarf_Addr base;
} RangeWalk;

bool entry_next_range(RangeWalk *walk);
