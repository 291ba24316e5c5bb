// The line tables of one object file in a PDB, and those of the calls that are inlined there.
#pragma once

#include "symbols/pdb/layout.h"

typedef struct {
    PdbLayout *layout;
    Buffer bytes;
    Cursor files;
    RangeIndex tables; // the value is an offset in `bytes`
    Map inlinees;      // from a function's id to the offset in `bytes` of its file and first line
} PdbLines;

void pdb_lines_read(PdbLines *lines, PdbLayout *layout, const PdbUnitPlace *place);
void pdb_lines_free(PdbLines *lines);

// Sets the frame's file and line, if they are known. In inlined code they are the outermost call's.
void pdb_lines_find(PdbLines *lines, uint32_t address, SourceFrame *frame);

// A place in a function's code. Part 0 is its body; the others were moved away, being rarely run.
typedef struct {
    uint32_t part, offset;
} PdbSpot;

// Whether the inlined call with these `steps` has code at the spot. If so, sets the file and line.
bool pdb_lines_find_inlined(PdbLines *lines, uint32_t inlinee, Cursor steps, PdbSpot spot,
                            SourceFrame *frame);
