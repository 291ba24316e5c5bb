// A copy of a file's .eh_frame and its index, which stays sound whatever becomes of the file.
#pragma once

#include "agent/unwind/cfi.h"

#include <libelf.h>

// Zero has no entries. Free `copy` afterwards.
typedef struct {
    uint8_t *copy;
    CfiTable table;
    uintptr_t shift; // from an address in the file's own terms to the same place beside the copy
} CodeTable;

// Makes an index for a file that has none, as most static programs do.
void code_table_load(CodeTable *table, int descriptor, Elf *elf);
