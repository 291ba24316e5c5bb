// Where a module's companion files may lie, and a safe way to try each path.
#pragma once

#include "base/memory.h"
#include "symbols/elf/elf_file.h"
#include "symbols/symbol_file.h"

typedef struct {
    char *path;                   // of the module, as the program saw it
    char *folder;                 // the same without its last part
    const char *name;             // that last part
    int root;                     // the program's root directory, or -1
    ARRAY_OF(char *) directories; // the user's
} Places;

// Copies all it needs, since split DWARF is looked for long after the module is opened.
Places places_make(const SymbolSource *source, const SymbolSearch *search);
void places_free(Places *places);

// One search for one file. Once `found` is set, further tries do nothing.
typedef struct {
    const Places *places;
    bool (*accepts)(const ElfFile *file, void *context);
    void *context;
    ElfFile *found; // the caller's to close
} Hunt;

// Takes over a file that is already open, which may be NULL.
void hunt_offer(Hunt *hunt, ElfFile *file);
// Tries a path under the program's root and then under ours. Opens only regular files.
void hunt_path(Hunt *hunt, const char *format, ...) PRINTF_LIKE(2, 3);
// Tries a path under each of the user's directories.
void hunt_directories(Hunt *hunt, const char *format, ...) PRINTF_LIKE(2, 3);

// Returns the path without its last part, as a new string.
char *places_folder_of(const char *path);
