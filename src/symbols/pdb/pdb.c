#include "symbols/pdb/pdb.h"

#include "symbols/pdb/unit.h"

enum {
    MACHINE_X86 = 0x14c,
    SYMBOL_PUBLIC = 0x110e,
    PUBLICS_HEADER_SIZE = 28,
};

struct Pdb {
    PdbLayout layout;
    PdbInlinees inlinees;
    PdbUnit **units; // NULL until the first lookup; each is read on first use
    // The part of the publics' stream that lists their records' offsets, in order of address.
    uint64_t publics_offset;
    uint32_t public_count;
};

Pdb *pdb_open(int descriptor) {
    Pdb *pdb = memory_zeroed(1, sizeof *pdb);
    if (pdb_layout_open(&pdb->layout, descriptor))
        return pdb;
    pdb_close(pdb);
    return NULL;
}

void pdb_close(Pdb *pdb) {
    if (!pdb)
        return;
    for (size_t index = 0; index < pdb->layout.units.count; index++)
        pdb_unit_free(pdb->units[index]);
    free(pdb->units);
    pdb_inlinees_close(&pdb->inlinees);
    pdb_layout_close(&pdb->layout);
    free(pdb);
}

bool pdb_matches(const Pdb *pdb, const PdbIdentity *identity) {
    const PdbIdentity *own = &pdb->layout.identity;
    return own->age == identity->age && memcmp(own->guid, identity->guid, sizeof own->guid) == 0;
}

bool pdb_is_x86(const Pdb *pdb) {
    return pdb->layout.machine == MACHINE_X86;
}

static void load(Pdb *pdb) {
    if (pdb->units)
        return;
    PdbLayout *layout = &pdb->layout;
    pdb_layout_load(layout);
    pdb->units = memory_zeroed(layout->units.count, sizeof(PdbUnit *));
    pdb_inlinees_open(&pdb->inlinees, layout);
    // | size of the hash table | size of the list by address | 20 bytes | hash table | list |
    Cursor header = msf_read(&layout->msf, layout->publics_stream, 0, 8, &layout->scratch);
    pdb->publics_offset = (uint64_t)PUBLICS_HEADER_SIZE + bytes_32_at(header, 0);
    pdb->public_count = bytes_32_at(header, 4) / 4;
}

static PdbUnit *unit_of(Pdb *pdb, const Range *piece) {
    PdbUnit **unit = &pdb->units[piece->value];
    if (!*unit)
        *unit = pdb_unit_read(&pdb->layout, &pdb->layout.units.items[piece->value]);
    return *unit;
}

void pdb_lookup(Pdb *pdb, uint32_t address, SourceFrames *frames) {
    load(pdb);
    address = pdb_layout_original(&pdb->layout, address);
    const Range *piece = range_index_find(&pdb->layout.pieces, address);
    if (piece)
        pdb_unit_lookup(unit_of(pdb, piece), &pdb->inlinees, address, frames);
}

typedef struct {
    uint64_t address; // UINT64_MAX if it has none
    const char *name;
} Public;

// | flags | offset | section: 2 | name |
static Public read_public(Pdb *pdb, uint32_t index) {
    PdbLayout *layout = &pdb->layout;
    Cursor entry = msf_read(&layout->msf, layout->publics_stream,
                            pdb->publics_offset + 4 * (uint64_t)index, 4, &layout->scratch);
    PdbRecord record =
        msf_read_record(&layout->msf, layout->records_stream, bytes_32(&entry), &layout->scratch);
    uint16_t section = bytes_16_at(record.body, 8);
    uint64_t address = pdb_layout_address(layout, section, bytes_32_at(record.body, 4));
    // Absolute symbols have a section of 0, or one beyond the last, and are sorted by that.
    if (record.kind != SYMBOL_PUBLIC || (address == 0 && section != 0))
        address = UINT64_MAX;
    return (Public){address, bytes_text_at(record.body, 10)};
}

const char *pdb_public_symbol(Pdb *pdb, uint32_t address, uint32_t *start) {
    load(pdb);
    uint32_t original = pdb_layout_original(&pdb->layout, address), after = 0;
    const Range *piece = range_index_find(&pdb->layout.pieces, original);
    if (!piece && pdb->layout.pieces.ranges.count > 0)
        return NULL;
    for (uint32_t end = pdb->public_count; after < end;) {
        uint32_t middle = after + (end - after) / 2;
        if (read_public(pdb, middle).address <= original)
            after = middle + 1;
        else
            end = middle;
    }
    Public found = after > 0 ? read_public(pdb, after - 1) : (Public){0, ""};
    if (found.address < (piece ? piece->low : 1) || found.address > original || !*found.name)
        return NULL;
    // The symbol has no size, but its function may have.
    PdbUnit *unit = piece ? unit_of(pdb, piece) : NULL;
    if (unit && pdb_unit_has_function_at(unit, (uint32_t)found.address) &&
        !pdb_unit_has_function_at(unit, original))
        return NULL;
    // In rearranged code, distances mean nothing.
    *start = pdb->layout.to_original.size > 0 ? address : (uint32_t)found.address;
    return found.name;
}
