// Turns addresses in one executable or library into functions, files and lines.
// A SymbolFile belongs to one thread at a time. Nothing here prints.
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stddef.h>
#include <stdint.h>

// The module as it was when the program ran it.
typedef struct {
    const char *path;        // as the program saw it
    const uint8_t *build_id; // a file with another build id is never used
    size_t build_id_size;
    uint64_t file_size; // with `modified`, identifies a file that has no build id; 0 if unknown
    uint64_t modified;  // nanoseconds since 1970
    int descriptor;     // the file, opened while the program ran, or -1; borrowed during the open
    int root;           // the program's root directory if it differs from ours, or -1; borrowed
} SymbolSource;

// Where else to look, and how to stay in touch during a download.
typedef struct {
    const char *const *directories; // searched first: by build id, by debug link and by name
    size_t directory_count;
    // Called now and then during a download; `total` is 0 if unknown. Returning false
    // gives the download up. May be NULL.
    bool (*on_download)(void *context, const char *path, uint64_t done, uint64_t total);
    void *context;
} SymbolSearch;

typedef struct {
    const char *function; // demangled, without return type, from a PDB without parameters; or NULL
    const char *file;     // NULL if unknown
    uint32_t line;        // 0 if unknown
} SourceFrame;

typedef struct SymbolFile SymbolFile;
typedef ARRAY_OF(SourceFrame) SourceFrames;

// Finds the module and the best debug information for it. Returns NULL, and says why, if there
// is neither: the file is gone, say, or was rebuilt.
SymbolFile *symbol_file_open(const SymbolSource *source, const SymbolSearch *search, Error *error);

// Describes the instruction at `address`, which is relative to the load bias, as in the file's
// own tables. Returns how many frames it belongs to: inlined functions innermost first, then the
// real one; 0 if nothing is known. The frames stay valid until the next call on this file.
size_t symbol_file_lookup(SymbolFile *file, uint64_t address, const SourceFrame **frames);

// A sentence on what was passed over or failed in the search, such as a stale PDB; or NULL.
const char *symbol_file_remark(const SymbolFile *file);

void symbol_file_close(SymbolFile *file);
