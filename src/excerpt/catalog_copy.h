// Defines on a new tape just those items of a catalog that are asked for, with their symbols.
#pragma once

#include "excerpt/census.h"
#include "tape/symbol_codec.h"
#include "tape/writer.h"

typedef struct {
    const TapeCatalog *from;
    TapeWriter *writer;
    uint64_t end; // what the catalog says of later times is left out
    // By the old index: the new one plus 1, or 0.
    uint32_t *modules, *frames, *stacks, *processes, *threads;
    ARRAY_OF(uint32_t) path;
    SymbolEncoder symbols;
} CatalogCopy;

// Copies the warnings at once.
void catalog_copy_begin(CatalogCopy *copy, const TapeCatalog *from, TapeWriter *writer,
                        uint64_t end);
// Writes the symbols, and frees the copy.
void catalog_copy_end(CatalogCopy *copy);

// Each returns the item's new index.
uint32_t catalog_copy_process(CatalogCopy *copy, uint32_t process);
uint32_t catalog_copy_thread(CatalogCopy *copy, uint32_t thread);
uint32_t catalog_copy_stack(CatalogCopy *copy, uint32_t stack);
// Writes the block's allocation, and returns its number.
uint64_t catalog_copy_block(CatalogCopy *copy, TapeTable table, const CensusBlock *block);
