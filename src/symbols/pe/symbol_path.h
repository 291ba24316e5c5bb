// Searches the folders, symbol stores and servers that _NT_SYMBOL_PATH names.
#pragma once

#include "symbols/pe/identity.h"

// A file that is being looked for.
typedef struct {
    const char *name; // a plain name, without folders
    StoreKey key;
    // Examines a file, which may not exist. Returning true ends the search.
    bool (*accept)(void *context, const char *path);
    void *context;

    const SymbolSearch *search;
    const char *module; // its path, for reports of progress
    char **remark;      // a string to free, or NULL; replaced by why a download failed
} Wanted;

// Looks in one folder: for the name itself, and as in a symbol store.
bool symbol_path_search_folder(const Wanted *wanted, const char *folder);

// Looks in all that the variables name. A server is asked only with `download`, and not again once
// it has failed. What it sends is kept in a cache, if it is accepted.
bool symbol_path_search(const Wanted *wanted, bool download);
