#include "symbols/module_probe.h"

#include "symbols/elf_symbols.h"
#include "symbols/pe/pe_file.h"

bool module_probe_has_build_id(int descriptor, const uint8_t *build_id, size_t size) {
    PeIdentity identity;
    if (!pe_identity_decode(&identity, build_id, size))
        return elf_probe_has_build_id(descriptor, build_id, size);
    PeFile *file = pe_file_open(descriptor);
    bool matches = file && pe_identity_equal(&file->identity, &identity);
    pe_file_close(file);
    return matches;
}

const char *module_probe_allocator(int descriptor) {
    return elf_probe_allocator(descriptor);
}
