// The executable memory of one image.
#pragma once

#include "kernel/code_files.h"

typedef struct {
    uint64_t start, end, bias;
    CodeFile *file; // NULL for generated code
} CodeRange;

// In order of address. Zero is empty.
typedef ARRAY_OF(CodeRange) CodeMap;

// Takes the place of what it overlaps.
void code_map_add(CodeMap *map, CodeRange range);
void code_map_free(CodeMap *map);
// NULL if the address is no code.
const CodeRange *code_map_find(const CodeMap *map, uint64_t address);
