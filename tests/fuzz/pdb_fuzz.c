// An input is a PDB.
#include "fuzz.h"

#include "symbols/pdb/pdb.h"
#include "symbols/undecorate.h"

enum {
    CODE_START = 0x1000,
    CODE_END = 0x1400,
    STEP = 11
};

static void look_up(Pdb *pdb, uint32_t address, SourceFrames *frames) {
    frames->count = 0;
    pdb_lookup(pdb, address, frames);
    for (size_t index = 0; index < frames->count; index++) {
        fuzz_touch(frames->items[index].function);
        fuzz_touch(frames->items[index].file);
    }
    uint32_t start;
    const char *symbol = pdb_public_symbol(pdb, address, &start);
    if (symbol)
        free(undecorate(symbol, pdb_is_x86(pdb) ? DECORATION_X86_SYMBOL : DECORATION_X64));
}

void fuzz_one(const uint8_t *bytes, size_t size) {
    Pdb *pdb = pdb_open(fuzz_offer("input", bytes, size));
    if (!pdb)
        return;
    SourceFrames frames = {0};
    for (uint32_t address = CODE_START; address < CODE_END; address += STEP)
        look_up(pdb, address, &frames);
    look_up(pdb, 0, &frames);
    look_up(pdb, UINT32_MAX, &frames);
    free(frames.items);
    pdb_close(pdb);
}
