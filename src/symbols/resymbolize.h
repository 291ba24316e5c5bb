// Resolves the frames of a recorded tape again, from the files that can be found now.
#pragma once

#include "symbols/symbol_file.h"
#include "tape/catalog.h"

typedef struct {
    size_t frames;  // that the tape has in this module
    size_t named;   // of those, how many have a function now
    size_t located; // how many have a line now
    size_t gained;  // how many say more than they did
    char *failure;  // why no file was found for the module, or NULL
    char *remark;   // why one with more symbols was not used, or NULL
} ModuleOutcome;

// `done` runs from 0 to 1 over all modules.
typedef struct {
    void (*report)(void *context, const char *module, double done);
    void *context;
} ResymbolizeProgress;

// Gives a frame new symbols only if they say more than its old ones, so nothing is lost to a file
// that is gone or was stripped since. Returns an outcome for each module of the catalog.
ModuleOutcome *resymbolize(TapeCatalog *catalog, const SymbolSearch *search,
                           ResymbolizeProgress progress);
void resymbolize_free(ModuleOutcome *outcomes, size_t count);
