#include "symbols/pe/identity.h"

#include "symbols/bytes.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    SIZE_WITHOUT_PDB = 10,
    SIZE_WITH_PDB = 30
};

bool pe_identity_decode(PeIdentity *identity, const uint8_t *build_id, size_t size) {
    if ((size != SIZE_WITHOUT_PDB && size != SIZE_WITH_PDB) || memcmp(build_id, "PE", 2) != 0)
        return false;
    Cursor bytes = cursor_over(build_id, size);
    *identity = (PeIdentity){.time_stamp = bytes_32_at(bytes, 2),
                             .image_size = bytes_32_at(bytes, 6),
                             .has_pdb = size == SIZE_WITH_PDB,
                             .pdb.age = bytes_32_at(bytes, 26)};
    if (identity->has_pdb)
        memcpy(identity->pdb.guid, build_id + SIZE_WITHOUT_PDB, sizeof identity->pdb.guid);
    return true;
}

static bool same_pdb(const PeIdentity *one, const PeIdentity *other) {
    return one->has_pdb == other->has_pdb && one->pdb.age == other->pdb.age &&
           memcmp(one->pdb.guid, other->pdb.guid, sizeof one->pdb.guid) == 0;
}

bool pe_identity_equal(const PeIdentity *one, const PeIdentity *other) {
    return one->time_stamp == other->time_stamp && one->image_size == other->image_size &&
           same_pdb(one, other);
}

bool pe_identity_same_code(const PeIdentity *one, const PeIdentity *other) {
    return one->has_pdb ? same_pdb(one, other) : pe_identity_equal(one, other);
}

StoreKey pe_identity_module_key(const PeIdentity *identity) {
    StoreKey key;
    snprintf(key.text, sizeof key.text, "%08" PRIX32 "%" PRIx32, identity->time_stamp,
             identity->image_size);
    return key;
}

StoreKey pe_identity_pdb_key(const PeIdentity *identity) {
    // A GUID starts with three little-endian numbers.
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    StoreKey key;
    for (size_t index = 0; index < sizeof order; index++)
        snprintf(key.text + 2 * index, 3, "%02X", identity->pdb.guid[order[index]]);
    snprintf(key.text + 2 * sizeof order, sizeof key.text - 2 * sizeof order, "%" PRIX32,
             identity->pdb.age);
    return key;
}
