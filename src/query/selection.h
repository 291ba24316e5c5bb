// A filter, prepared for one tape so that judging an event costs a few lookups.
//
// The peak needs to know at a block's allocation whether it is selected, but some filters depend on
// its fate. Each block is first judged as if it never ended. A pass over the tape then notes the
// blocks for which the truth is the opposite.
#pragma once

#include "query/block_set.h"
#include "query/moment.h"
#include "query/question.h"

typedef struct {
    const QueryFilter *filter;
    Window window;
    TapePosition at;  // if the filter has one
    bool *stacks;     // by stack; NULL selects all
    bool *threads;    // by thread; NULL selects all
    bool *suppressed; // by stack; NULL if none is
    uint32_t *copies; // by thread: how many blocks each of its blocks stands for
    bool has_copies;  // any of them is more than 1
    bool by_fate;
    uint64_t first_endless, endless_count; // the blocks that would pass if they never ended
    bool defers_recent; // blocks that are freed in their own chunk are noted only once that is read
    bool has_unknown_frees; // the present chunk has
    BlockSet opposite;
} Selection;

// Leaves nothing to free on failure. Returns the share of a query's work that it has done in
// `share`.
bool selection_prepare(Selection *selection, Tape *tape, const Query *query, double *share,
                       Error *error);
void selection_free(Selection *selection);

// Call it for each chunk, once, before selection_has for any of its events.
void selection_begin_batch(Selection *selection, const TapeBatch *batch);

// Whether blocks of one stack and thread may be judged differently, the window aside.
static inline bool selection_splits_cells(const Selection *selection) {
    return selection->by_fate || selection->filter->size.given;
}

static inline bool selection_is_everything(const Selection *selection) {
    return !selection_splits_cells(selection) && !selection->stacks && !selection->threads;
}

static ALWAYS_INLINE bool selection_has_owner(const Selection *selection, uint32_t stack,
                                              uint32_t thread) {
    return (!selection->stacks || selection->stacks[stack]) &&
           (!selection->threads || selection->threads[thread]);
}

// The size that was requested, also where the event stands for several blocks.
static ALWAYS_INLINE uint64_t selection_size_of(const Selection *selection,
                                                const TapeEvent *event) {
    return selection->has_copies ? event->size / selection->copies[event->thread] : event->size;
}

// `end` is the position of the event that ends the block, or TAPE_NEVER. Ignores lifetimes.
static ALWAYS_INLINE bool selection_accepts_fate(const Selection *selection, const TapeEvent *block,
                                                 uint64_t end, bool freed) {
    const QueryFilter *filter = selection->filter;
    unsigned type = (block->block >= selection->window.from.block ? QUERY_ALLOCATED_INSIDE : 0) |
                    (end < selection->window.to.event ? QUERY_FREED_INSIDE : 0);
    return (!filter->types || filter->types >> type & 1) && !(filter->leaked && freed) &&
           (!filter->at || (block->block < selection->at.block && end >= selection->at.event)) &&
           (!selection->suppressed || freed || !selection->suppressed[block->stack]);
}

// The same for a block that never ends, but quicker.
static ALWAYS_INLINE bool selection_accepts_endless(const Selection *selection,
                                                    const TapeEvent *block) {
    return (block->block - selection->first_endless < selection->endless_count) &
           !(selection->suppressed && selection->suppressed[block->stack]);
}

// Gives the same answer for a block's allocation and for its end. Not for unknown frees.
// It does not know whether the block was alive in the window.
static ALWAYS_INLINE bool selection_has(const Selection *selection, const TapeEvent *event) {
    if (!selection_has_owner(selection, event->stack, event->thread) ||
        !query_range_holds(&selection->filter->size, selection_size_of(selection, event)))
        return false;
    return !selection->by_fate || selection_accepts_endless(selection, event) !=
                                      block_set_has(&selection->opposite, event->block);
}

enum {
    SELECTION_SIEVE = 512
};

// Lists which of up to SELECTION_SIEVE events are selected, or are unknown frees, and counts them.
// It takes no branch on each verdict, which would often be guessed wrong.
size_t selection_sieve(const Selection *selection, const TapeEvent *events, size_t count,
                       uint16_t *chosen);
