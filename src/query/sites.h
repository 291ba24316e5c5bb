// Finds each stack's site: the innermost call that is the program's own work.
//
// Names settle most calls (see wrappers.h). Two rules cover allocators that no list knows:
//   - a suspect function is an allocator if SITES_MANY_CALLERS different functions call it;
//   - a suspect or nameless function just inside an allocator of its module is part of it.
//
// The site of a CPU sample is the function that was running, whoever wrote it, and not one that was
// inlined into that.
#pragma once

#include "query/question.h"
#include "query/stack_walk.h"

enum {
    SITES_MANY_CALLERS = 3
};

typedef struct Sites {
    StackPosition *innermost_own; // by stack; in stack 0 where there is none
    uint8_t *roles;               // by symbol: a Role
    bool is_borrowed;
} Sites;

// Takes time in proportion to the catalog's distinct names and stack nodes.
// A function that matches one of `wrappers` is an allocator, whatever its name suggests.
void sites_find(Sites *sites, const TapeCatalog *catalog, TapeTable table,
                const Patterns *wrappers);
void sites_free(Sites *sites);

// False for a stack that lies wholly in allocators and runtimes.
static inline bool sites_has_own(const Sites *sites, uint32_t stack) {
    return sites->innermost_own[stack].stack != 0;
}

// Falls back on the innermost call, which an empty stack lacks too.
static inline StackPosition sites_of(const Sites *sites, uint32_t stack) {
    return sites_has_own(sites, stack) ? sites->innermost_own[stack] : (StackPosition){stack, 0};
}

// The nearest of the program's own calls further out than `position`, which must be a call.
// Where there is none, the result has no call.
StackPosition sites_own_caller(const Sites *sites, const TapeCatalog *catalog,
                               StackPosition position);
