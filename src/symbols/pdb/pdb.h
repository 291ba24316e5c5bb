// Reads a program database, the debug file of Microsoft's tools and of lld. Addresses are relative
// to the module's base. Only the parts that an address needs are read, and nothing is trusted.
#pragma once

#include "symbols/symbol_file.h"

// What ties a PDB to one build of a module.
typedef struct {
    uint8_t guid[16];
    uint32_t age;
} PdbIdentity;

typedef struct Pdb Pdb;

// Borrows the descriptor until the close. Returns NULL unless the file is a whole PDB.
Pdb *pdb_open(int descriptor);
// Accepts NULL.
void pdb_close(Pdb *pdb);

bool pdb_matches(const Pdb *pdb, const PdbIdentity *identity);
bool pdb_is_x86(const Pdb *pdb);

// Appends the frames at `address`, innermost first. The last one may lack its function. Their texts
// live as long as the PDB.
void pdb_lookup(Pdb *pdb, uint32_t address, SourceFrames *frames);

// The last public symbol up to `address` in the same piece of an object file, as the linker knew
// it, and in `start` its address; or NULL. It is valid until the next call on this PDB.
const char *pdb_public_symbol(Pdb *pdb, uint32_t address, uint32_t *start);
