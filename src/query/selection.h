// A filter, prepared for one tape so that judging an event costs a lookup or two.
#pragma once

#include "query/freed_set.h"
#include "query/question.h"
#include "tape/reader.h"

typedef struct {
    bool *stacks;     // by stack; NULL selects all
    FreedSet refused; // empty unless only leaks are wanted
} Selection;

// The share of a query's work that selection_prepare does, for reports of progress.
static inline double selection_share_of_work(const QueryFilter *filter) {
    return filter->leaked ? 0.5 : 0;
}

// Reads the whole tape if the filter asks for leaks. Leaves nothing to free on failure.
bool selection_prepare(Selection *selection, Tape *tape, const Query *query, Error *error);
void selection_free(Selection *selection);

// Gives the same answer for a block's allocation and for its end. Not for unknown frees.
static inline bool selection_has(const Selection *selection, const TapeEvent *event) {
    return (!selection->stacks || selection->stacks[event->stack]) &&
           !freed_set_has(&selection->refused, event->block);
}
