// What lies around one function in a result: who calls it, whom it calls, and from which lines.
//
// Each block counts once in each list. With recursion, the caller is that of the outermost call,
// and the callee and the line are those of the innermost.
#pragma once

#include "query/calls.h"
#include "query/query.h"

typedef struct {
    StackPosition position; // one of its calls
    uint64_t weight;        // the magnitudes of the column
    QueryFigures figures;
} Neighbour;

typedef enum {
    NEIGHBOURS_CALLERS,
    NEIGHBOURS_CALLEES, // blocks that it allocates itself are in none of these
    NEIGHBOURS_LINES,
    NEIGHBOURS_VARIANTS, // its overloads and instances, by their full names
    NEIGHBOURS_KINDS
} NeighbourKind;

typedef struct {
    QueryFigures total;
    ARRAY_OF(Neighbour) lists[NEIGHBOURS_KINDS]; // heaviest first
} Neighbours;

// `function` is what pivot_id gives for the short name, under the root. `calls` only names calls.
void neighbours_find(Neighbours *neighbours, const QueryResult *result, Calls *calls,
                     uint64_t function, QueryColumn column);
void neighbours_free(Neighbours *neighbours);
