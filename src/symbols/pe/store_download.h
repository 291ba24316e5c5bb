// Copies a file from a symbol server into a local symbol store.
#pragma once

#include "symbols/pe/symbol_path.h"

// Returns whether the server had the file and it was accepted. Other readers of `cache`, which is
// made if need be, never see a part of a file.
bool store_download(const Wanted *wanted, const char *server, const char *cache);
