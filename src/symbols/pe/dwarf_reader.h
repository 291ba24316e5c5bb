// The units and entries of a Windows module's DWARF, versions 2 to 5. Offsets are in .debug_info,
// and addresses include the module's preferred base.
#pragma once

#include "base/map.h"
#include "symbols/dwarf_bytes.h"
#include "symbols/pe/pe_file.h"
#include "symbols/range_index.h"

// The sections that are read whole. The two large ones are read unit by unit.
typedef enum {
    DWARF_ABBREVIATIONS,
    DWARF_STRINGS,
    DWARF_LINE_STRINGS,
    DWARF_STRING_OFFSETS,
    DWARF_ADDRESSES,
    DWARF_OLD_RANGES,
    DWARF_RANGES,
    DWARF_SECTIONS
} DwarfSection;

typedef struct {
    uint64_t offset, root, end;
    uint16_t version;
    uint8_t offset_size, address_size;
    uint64_t base, strings_base, addresses_base, ranges_base; // from its root
    Buffer bytes; // from `offset` on; empty until an entry is read
    Map layouts;  // from an abbreviation's code to its offset, for those before `unread`
    Cursor unread;
} DwarfUnit;

typedef struct {
    const PeFile *file;
    const PeSection *info;
    Buffer sections[DWARF_SECTIONS];
    CodeSpan code;
    ARRAY_OF(DwarfUnit) units;
    RangeIndex by_address; // the value is a number in `units`
} DwarfReader;

// The attributes that are of use.
typedef enum {
    FIELD_NAME,
    FIELD_LINKAGE_NAME,
    FIELD_LOW,
    FIELD_HIGH,
    FIELD_RANGES,
    FIELD_ORIGIN, // abstract, or the declaration
    FIELD_CALL_FILE,
    FIELD_CALL_LINE,
    FIELD_LINES,
    FIELD_FOLDER,
    FIELD_STRINGS_BASE,
    FIELD_ADDRESSES_BASE,
    FIELD_RANGES_BASE,
    FIELD_COUNT
} DwarfField;

// For a reference or a string within the entry, the number is an offset. Both are 0 if it is
// absent.
typedef struct {
    uint64_t form, number;
} DwarfValue;

typedef struct {
    DwarfUnit *unit;
    uint64_t offset, end;
    uint64_t tag; // 0 for the mark that ends a list of children
    bool has_children;
    DwarfValue values[FIELD_COUNT];
} DwarfEntry;

// Lists the units, up to any damage. `file` must have a .debug_info, and outlive the reader.
void dwarf_reader_open(DwarfReader *reader, const PeFile *file);
void dwarf_reader_close(DwarfReader *reader);

// Returns false if no sound entry starts at the offset.
bool dwarf_reader_entry(DwarfReader *reader, uint64_t offset, DwarfEntry *entry);

// NULL if the entry lacks it. It lives as long as the reader.
const char *dwarf_reader_text(const DwarfReader *reader, const DwarfEntry *entry, DwarfField field);

typedef ARRAY_OF(CodeSpan) CodeSpans;

// Replaces `spans` with the entry's code, without any that the linker has discarded.
void dwarf_reader_spans(const DwarfReader *reader, const DwarfEntry *entry, CodeSpans *spans);
