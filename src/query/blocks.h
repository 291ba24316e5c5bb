// Single blocks, each with its whole history. Memory follows the selected blocks that are live.
#pragma once

#include "query/query.h"

typedef struct {
    uint64_t block, address, size;
    uint32_t copies; // how many blocks a sample stands for; `size` is that of them all
    uint32_t stack, thread;
    uint64_t born, ended; // times; `ended` is TAPE_NEVER if the block outlived the recording
    uint64_t lifetime;    // for such a block, its age at the tape's end
    uint32_t freed_by;    // a thread; TAPE_NONE if the program never freed it
    QueryType type;
    bool at_peak; // alive at the peak of `result`
    // A span is born at its start and freed at its end, and has no address.
    bool is_span;
    uint64_t length, detail; // as in TapeSpan
} QueryBlock;

// Returns false to hear of no more.
typedef bool BlockVisitor(void *context, const QueryBlock *block);

// Visits the blocks that `result`, the answer to the same query, has counted: each at its end, and
// then those without one.
void blocks_walk(Tape *tape, const Query *query, const QueryResult *result, BlockVisitor *visit,
                 void *context);

// Visits the first `top` of them in the query's order. Ties go by size, then age. Each
// BLOCKS_SORTED_AT_ONCE of them cost a pass over the tape.
void blocks_walk_sorted(Tape *tape, const Query *query, const QueryResult *result, size_t top,
                        BlockVisitor *visit, void *context);

// The same among the blocks of some of the result's cells.
void blocks_walk_cells(Tape *tape, const Query *query, const QueryResult *result,
                       const uint32_t *cells, size_t cell_count, size_t top, BlockVisitor *visit,
                       void *context);

enum {
    BLOCKS_SORTED_AT_ONCE = 1 << 21
};

// The columns of a group that held only this block. Growth and what runtimes keep are left zero.
QueryFigures blocks_figures(const QueryBlock *block);
