// Reads the small files of /proc and /sys.
#pragma once

#include "base/compiler.h"

#include <stddef.h>

// Reads the start of the file at a formatted path, and ends it with NUL. Returns its length, or 0
// on failure. A relative path starts at the descriptor `folder`.
size_t proc_read(int folder, char *text, size_t room, const char *format, ...) PRINTF_LIKE(4, 5);
