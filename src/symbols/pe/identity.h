// What tells one build of a Windows module from another. On a tape it is the build id:
//
//     | 'P' 'E' | time stamp: 4 | image size: 4 | if the module names a PDB: GUID: 16 | age: 4 |
#pragma once

#include "symbols/pdb/pdb.h"

typedef struct {
    uint32_t time_stamp, image_size;
    bool has_pdb;
    PdbIdentity pdb; // zero without one
} PeIdentity;

// Returns false for the build id of another kind of module.
bool pe_identity_decode(PeIdentity *identity, const uint8_t *build_id, size_t size);
bool pe_identity_equal(const PeIdentity *one, const PeIdentity *other);
// Also true for a copy that was stripped, which changes all but the GUID and the age.
bool pe_identity_same_code(const PeIdentity *one, const PeIdentity *other);

// The folder that holds a file in a symbol store, under one that has the file's name.
typedef struct {
    char text[48];
} StoreKey;

StoreKey pe_identity_module_key(const PeIdentity *identity);
StoreKey pe_identity_pdb_key(const PeIdentity *identity);
