// Finds the stacks that have a frame with a wanted name, inlined calls included.
#pragma once

#include "query/pattern.h"
#include "query/suppressions.h"
#include "tape/catalog.h"

// These return a new array, by stack. A pattern that is too costly gives NULL and a message.
// A function, source file or module must match; a path matches also by its base name.
bool *stack_match_pattern(const TapeCatalog *catalog, Pattern *pattern, Error *error);
bool *stack_match_suppressions(const TapeCatalog *catalog, const Suppressions *suppressions);
// Only a function counts.
bool *stack_match_function(const TapeCatalog *catalog, Pattern *pattern, Error *error);
