// heaptape's own lines, on standard error. Names in them are made printable.
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

// Prints "heaptape: " and the message, in place of any progress line.
void console_say(const char *format, ...) PRINTF_LIKE(1, 2);

// Shows a line that the next one overwrites. It appears only on a terminal, only once the work
// has taken half a second, and at most ten times a second, so it is cheap to call often.
void console_progress(const char *format, ...) PRINTF_LIKE(1, 2);
void console_end_progress(void);

// Flushes standard output. Returns false, and says why, if any of it was lost.
bool console_finish_output(void);
