// What runtime_kept.h needs to know about Windows and its C runtimes. It is used on every system.
#pragma once

#include "tape/catalog.h"

// Whether the module is a part of Windows, or a compiler's runtime wherever it lies.
bool windows_kept_is_runtime_module(const char *path);
// Whether this code belongs to a C runtime that is linked into a program.
bool windows_kept_is_linked_runtime(const TapeSymbol *symbol);
// Whether what is still allocated under this function of a runtime stays until exit.
bool windows_kept_by(const char *function);
