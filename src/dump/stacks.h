// Gives the threads of a dump their symbols, as the stacks of a catalog.
#pragma once

#include "dump/dump.h"
#include "symbols/resymbolize.h"

// It borrows the dump's texts.
typedef struct {
    TapeCatalog catalog;     // its modules are the dump's, in the same order
    uint32_t *stacks;        // by thread; equal stacks have equal numbers
    ModuleOutcome *outcomes; // by module
} DumpStacks;

void dump_stacks_resolve(DumpStacks *stacks, const Dump *dump, const SymbolSearch *search,
                         ResymbolizeProgress progress);
void dump_stacks_free(DumpStacks *stacks);
