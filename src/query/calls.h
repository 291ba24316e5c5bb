// Joins stacks in a trie of functions, from the outermost inwards. All call trees are made from it.
//
// Functions with one short name are one, and a cycle of calls that repeats at once is folded. The
// trie leaves out the runtime's start-up, and the insides of allocators and containers: callees end
// one call past the site, and callers start at it. Time and memory follow the stacks' distinct
// nodes, not their depth.
#pragma once

#include "query/sites.h"

enum {
    CALLS_ROOT = 0
};

// A parent comes before its children.
typedef struct {
    StackPosition position; // the first that led here
    uint32_t name, parent;
    uint32_t line; // 0 where there are several
    bool recursive;
} CallNode;

typedef struct {
    const TapeCatalog *catalog;
    ARRAY_OF(CallNode) nodes;
    StringPool names;

    Pattern *focus;
    bool invert;
    Map names_by_call, names_by_function;
    Map verdicts;               // by the address of a function's name: 1 + whether it is in focus
    StackPosition *matches;     // by stack: its innermost call in focus
    Map children;               // by node and name
    uint32_t *by_stack;         // the node plus 1
    ARRAY_OF(uint32_t) entered; // the stacks that have one
} Calls;

// A tree of callees starts at the functions that match `focus`, which may be NULL. One of callers,
// with `invert`, starts there too, and so its stacks end there.
void calls_init(Calls *calls, const TapeCatalog *catalog, Pattern *focus, bool invert);
// Drops all nodes but the root.
void calls_clear(Calls *calls);
void calls_free(Calls *calls);

// Adds the stack if it is new, and returns the node at which it ends. That is never the root.
uint32_t calls_add(Calls *calls, const Sites *sites, uint32_t stack);

// The number in `names` of a call's short name, its address, or else its remark.
uint32_t calls_name(Calls *calls, StackPosition at);
// What stands in for a position without a call, such as "(no stack)". NULL if it has one.
const char *calls_remark(const TapeCatalog *catalog, StackPosition at);
