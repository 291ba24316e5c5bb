// The names of inlined functions, which a PDB keeps among its types.
#pragma once

#include "symbols/pdb/layout.h"

// One of the two streams of numbered records.
typedef struct {
    uint32_t stream, header_size, first, end;
    Buffer landmarks; // pairs of a record's number and its offset, some kilobytes apart
    Buffer bytes;     // from one landmark to the next
    size_t loaded;    // how many landmarks precede `bytes`, plus 1
} PdbRecordTable;

typedef struct {
    PdbLayout *layout;
    PdbRecordTable types, ids;
    Map names; // from a function's id to a number in the layout's texts
} PdbInlinees;

void pdb_inlinees_open(PdbInlinees *inlinees, PdbLayout *layout);
void pdb_inlinees_close(PdbInlinees *inlinees);

// The name, after those of its class or namespaces; or NULL. It lives as long as the layout.
const char *pdb_inlinees_name(PdbInlinees *inlinees, uint32_t id);
