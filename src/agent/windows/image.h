// Reads the headers of a module that the loader has mapped.
#pragma once

#include "agent/target.h"
#include "wire/records.h"

static inline IMAGE_NT_HEADERS *image_headers(uintptr_t base) {
    return (IMAGE_NT_HEADERS *)(base + (uintptr_t)((const IMAGE_DOS_HEADER *)base)->e_lfanew);
}

// Returns NULL unless the module has the directory, inside itself.
const void *image_directory(uintptr_t base, unsigned number, size_t *size);

// Unlike GetProcAddress, it never makes the loader initialise the module. Returns 0 for a function
// that the module lacks or forwards.
uintptr_t image_export(uintptr_t base, const char *name);

// Its build id is "PE", the time stamp, the image's size, and any PDB's GUID and age.
WireModule image_describe(uintptr_t base);

// Points the module's hooks of <heaptape/annotate.h> at the agent.
void image_connect_annotations(uintptr_t base);
