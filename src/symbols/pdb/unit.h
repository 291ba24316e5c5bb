// What a PDB says about one object file: its functions, their inlined calls and their lines.
#pragma once

#include "symbols/pdb/inlinees.h"

typedef struct PdbUnit PdbUnit;

// A damaged unit yields what precedes the damage, which may be nothing.
PdbUnit *pdb_unit_read(PdbLayout *layout, const PdbUnitPlace *place);
// Accepts NULL.
void pdb_unit_free(PdbUnit *unit);

bool pdb_unit_has_function_at(PdbUnit *unit, uint32_t address);

// Appends the frames at `address`, innermost first. Their texts outlive the unit.
void pdb_unit_lookup(PdbUnit *unit, PdbInlinees *inlinees, uint32_t address, SourceFrames *frames);
