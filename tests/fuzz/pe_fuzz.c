// An input is a Windows module, with any exports, COFF symbols and DWARF.
#include "fuzz.h"

#include "symbols/pe/pe_file.h"
#include "symbols/pe/pe_symbols.h"

enum {
    MOST_SECTIONS = 3,
    LOOKUPS = 48 // in each
};

static void look_up(PeSymbols *symbols, const PeSection *section) {
    for (uint64_t step = 0; step < (section->is_code ? LOOKUPS : 1); step++) {
        const SourceFrame *frames;
        size_t count =
            pe_symbols_lookup(symbols, section->address + step * section->size / LOOKUPS, &frames);
        for (size_t index = 0; index < count; index++) {
            fuzz_touch(frames[index].function);
            fuzz_touch(frames[index].file);
        }
    }
}

void fuzz_one(const uint8_t *bytes, size_t size) {
    SymbolSource source = {"input", .descriptor = fuzz_offer("input", bytes, size), .root = -1};
    PeFile *file = pe_file_open(source.descriptor);
    if (!file)
        return;
    Error error;
    PeSymbols *symbols = pe_symbols_open(&source, &file->identity, &(SymbolSearch){0}, &error);
    FUZZ_REQUIRE(symbols);
    for (size_t index = 0; index < MIN_OF(file->sections.count, MOST_SECTIONS); index++)
        look_up(symbols, &file->sections.items[index]);
    pe_symbols_close(symbols);
    pe_file_close(file);
}
