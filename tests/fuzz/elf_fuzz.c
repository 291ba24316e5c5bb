// An input is an ELF module without a build id, with any symbols and DWARF.
#include "fuzz.h"

#include "symbols/module_probe.h"
#include "symbols/symbol_file.h"

enum {
    CODE_START = 0x100,
    CODE_END = 0x600,
    STEP = 13
};

void fuzz_one(const uint8_t *bytes, size_t size) {
    SymbolSource source = {"input", .descriptor = fuzz_offer("input", bytes, size), .root = -1};
    fuzz_touch(module_probe_allocator(source.descriptor));
    Error error;
    SymbolFile *file = symbol_file_open(&source, NULL, &error);
    for (uint64_t address = CODE_START; file && address < CODE_END; address += STEP) {
        const SourceFrame *frames;
        size_t count = symbol_file_lookup(file, address, &frames);
        for (size_t index = 0; index < count; index++) {
            fuzz_touch(frames[index].function);
            fuzz_touch(frames[index].file);
        }
    }
    symbol_file_close(file);
}
