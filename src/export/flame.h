// The tree of function names behind a flame graph. Its measure is the query's column. It starts at
// the outermost function that the query's focus matches, or, inverted, at the sites.
#pragma once

#include "export/export.h"

// Node 0 is the root, which has no name. A parent comes before its children.
typedef struct {
    uint64_t own, total; // of the stacks that end here, and of all that pass through
    uint32_t parent;
    uint32_t name; // in `names`
} FlameNode;

typedef struct {
    ARRAY_OF(FlameNode) nodes;
    StringPool names; // printable
} Flame;

// Stacks with a negative impact are left out, with a note. Leaves nothing to free on failure.
bool flame_build(Flame *flame, Export *export, Error *error);
void flame_free(Flame *flame);
