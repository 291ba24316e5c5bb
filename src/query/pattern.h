// A regular expression in Perl's syntax, searched for anywhere in a text. One thread at a time.
#pragma once

#include "base/error.h"

typedef struct Pattern Pattern;

// Returns NULL, and says what is wrong and where, for a malformed expression.
Pattern *pattern_compile(const char *source, Error *error);
void pattern_free(Pattern *pattern);
const char *pattern_source(const Pattern *pattern);

// The text need not be valid UTF-8. Fails if the expression backtracks beyond reason.
bool pattern_search(Pattern *pattern, const char *text, bool *found, Error *error);
