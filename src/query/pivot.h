// A result as a hierarchy, with a level for each key and one for each call of the stack. Only the
// nodes that are asked for get expanded, each in time proportional to its cells.
//
//     pivot_init ──► pivot_expand, as often as needed ──► pivot_sum
#pragma once

#include "query/calls.h"
#include "query/query.h"

// The trie of a catalog's stacks, which may serve many pivots. It is numbered depth first, so that
// the stacks under a node are a range.
typedef struct {
    Calls calls;
    uint32_t *ends;   // by stack: its node, or 0 before it is added
    uint32_t *places; // by node
    uint32_t *nodes;  // by place
    uint32_t *limits; // by place: the first that is not under it
    size_t numbered;  // nodes
} PivotStacks;

// As calls_init.
PivotStacks *pivot_stacks_new(const TapeCatalog *catalog, Pattern *focus, bool invert);
// Accepts NULL.
void pivot_stacks_free(PivotStacks *stacks);

typedef struct {
    uint64_t id;          // a hash of the names that lead here, so it outlasts the result
    uint64_t weight;      // sums magnitudes, so that a gain and a loss do not hide each other
    QueryFigures figures; // after pivot_sum
    uint32_t parent, first_child, child_count; // children follow each other, heaviest first
    uint32_t first_item, item_count;
    uint32_t others;     // if not 0, it sums this many children that were left out
    uint32_t next_level; // the index of its key, plus 1; 0 for the root
    uint32_t value;      // for the stack, a node of the trie; otherwise a row of the grouping
    uint32_t line;       // for the stack; 0 where there are several
    bool recursive, can_expand;
} PivotNode;

typedef struct {
    uint64_t weight;
    uint32_t cell, row;
    uint32_t at;    // for callees the place of its stack's end, for callers the next node outwards
    uint32_t group; // during an expansion
} PivotItem;

typedef struct {
    const QueryResult *result;
    QueryKeys keys;
    QueryColumn column;
    PivotStacks *stacks;
    Grouping grouping;         // by all keys but the stack
    ARRAY_OF(PivotNode) nodes; // the first is the root, with id 0
    PivotItem *items, *spare;
} Pivot;

// The result's cells must tell the keys apart. `stacks` is needed only for that key.
void pivot_init(Pivot *pivot, const QueryResult *result, const QueryKeys *keys, QueryColumn column,
                PivotStacks *stacks);
void pivot_free(Pivot *pivot);

// Which children get a node of their own. One more sums the rest.
typedef struct {
    size_t most;
    uint64_t least_weight;
    const Map *wanted; // ids that get one in any case
} PivotLimit;

// For a node that can expand. One that has its children keeps them. Nodes may move.
void pivot_expand(Pivot *pivot, uint32_t node, PivotLimit limit);
void pivot_sum(Pivot *pivot);

// For a node other than the root.
static inline QueryKey pivot_key(const Pivot *pivot, const PivotNode *node) {
    return pivot->keys.items[node->next_level - 1];
}

// Of the child with this name. It has 48 bits, and is never 0.
uint64_t pivot_id(uint64_t parent, const char *name);
