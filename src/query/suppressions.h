// Leaks to leave out, in LeakSanitizer's syntax: a line `leak:PATTERN` for each.
// A pattern may match anywhere. `*` stands for any text, and `^` and `$` anchor it.
#pragma once

#include "base/error.h"
#include "base/memory.h"

// Zero has none.
typedef ARRAY_OF(char *) Suppressions;

// Adds those of a file. A failure names the line.
bool suppressions_load(Suppressions *suppressions, const char *path, Error *error);
void suppressions_free(Suppressions *suppressions);

bool suppressions_match(const Suppressions *suppressions, const char *text);
