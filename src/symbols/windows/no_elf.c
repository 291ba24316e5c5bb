// The libraries that read ELF files do not exist for Windows.
#include "symbols/elf_symbols.h"

ElfSymbols *elf_symbols_open(const SymbolSource *source, const SymbolSearch *search, Error *error) {
    (void)search;
    error_set(error,
              "cannot add symbols for %s: heaptape.exe reads only Windows modules, not ELF files. "
              "Run 'heaptape symbolize' on Linux.",
              source->path);
    return NULL;
}

size_t elf_symbols_lookup(ElfSymbols *file, uint64_t address, const SourceFrame **frames) {
    (void)file, (void)address;
    *frames = NULL;
    return 0;
}

void elf_symbols_close(ElfSymbols *file) {
    (void)file;
}

bool elf_probe_has_build_id(int descriptor, const uint8_t *build_id, size_t size) {
    (void)descriptor, (void)build_id, (void)size;
    return false;
}

const char *elf_probe_allocator(int descriptor) {
    (void)descriptor;
    return NULL;
}
