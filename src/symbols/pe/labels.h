// The names that a module itself gives to its code: COFF symbols, which mingw leaves, and exports.
#pragma once

#include "symbols/pe/pe_file.h"
#include "symbols/range_index.h"

// Zero is an empty table.
typedef struct {
    RangeIndex starts; // ranges of one byte; the value is an offset in `names`
    Buffer names;
} PeLabels;

// Each fills an empty table.
void pe_labels_read_symbols(PeLabels *labels, const PeFile *file);
void pe_labels_read_exports(PeLabels *labels, const PeFile *file);

// The last name up to `address`, still decorated, and in `start` its address; or NULL.
const char *pe_labels_find(PeLabels *labels, uint32_t address, uint32_t *start);

void pe_labels_free(PeLabels *labels);
