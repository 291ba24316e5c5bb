// Fetches debug files from the debuginfod servers that the user named in DEBUGINFOD_URLS.
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/symbol_file.h"

// Returns NULL at once, with no library loaded, if the variable is unset or empty. `path` is for
// the progress callback. The caller still has to check what the server sent.
ElfFile *download_debug_file(const BuildId *build_id, const char *path, const SymbolSearch *search);
