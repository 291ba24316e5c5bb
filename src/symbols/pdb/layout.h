// A PDB's table of contents: its identity, its object files, and which of them has which address.
#pragma once

#include "base/string_pool.h"
#include "symbols/pdb/msf.h"
#include "symbols/pdb/pdb.h"
#include "symbols/range_index.h"

// Where to find what the compiler said about one object file.
typedef struct {
    uint32_t stream, symbols_size, old_lines_size, lines_size;
} PdbUnitPlace;

typedef struct {
    Msf msf;
    PdbIdentity identity;
    uint16_t machine;
    uint32_t publics_stream, records_stream, names_stream;
    ARRAY_OF(PdbUnitPlace) units;
    RangeIndex pieces;  // of code; the value is a number in `units`
    Buffer sections;    // their headers, as the linker wrote them
    Buffer to_original; // for a module whose code was rearranged after linking: pairs of addresses
    StringPool texts;
    Map file_names; // from an offset in the stream of names to a number in `texts`
    Buffer scratch;
} PdbLayout;

// Reads the identity alone. The close is due after a failure too.
bool pdb_layout_open(PdbLayout *layout, int descriptor);
// Reads the rest. Damage leaves parts of it empty.
void pdb_layout_load(PdbLayout *layout);
void pdb_layout_close(PdbLayout *layout);

// The address of an offset in a section, which are counted from 1. It is 0 if there is no such.
uint64_t pdb_layout_address(const PdbLayout *layout, uint32_t section, uint32_t offset);
// The address that the linker had given to the code that is now at `address`, or 0.
uint32_t pdb_layout_original(const PdbLayout *layout, uint32_t address);

// The text at an offset in the stream of names, or NULL. It lives as long as the layout.
const char *pdb_layout_file_name(PdbLayout *layout, uint32_t offset);
