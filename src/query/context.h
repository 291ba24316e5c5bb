// How a row's site is mostly reached, and what it mostly calls to get its memory.
#pragma once

#include "query/query.h"

enum {
    CONTEXT_MOST_CALLERS = 4
};

typedef struct {
    StackPosition position;
    uint64_t weight; // the part of the row's figure that comes through this and the nearer callers
    bool after_gap;  // nameless calls lie between this and the nearer one
} ContextCaller;

typedef struct {
    uint64_t weight;    // of the stacks whose figure has the sign of the row's; others are ignored
    StackPosition site; // has no call if the row's stacks are empty
    StackPosition callee; // the wrapper that the site calls; has no call if there is none
    uint64_t callee_weight;
    ContextCaller callers[CONTEXT_MOST_CALLERS]; // nearest first, without wrappers or recursion
    size_t caller_count;
} Context;

// Follows, step by step, the calling function that accounts for the most of `column`.
// Nameless calls are passed over where that leads to a name or to another module.
Context context_of_row(const QueryResult *result, const QueryRow *row, QueryColumn column);
