// A cell sums the blocks that no key of the query can tell apart, so memory follows distinct stacks
// and never events.
#pragma once

#include "base/map.h"
#include "query/question.h"

// A member that no key needs is zero, but for a `thread`, which may then be any.
typedef struct {
    QueryFigures figures;
    uint64_t live; // bytes, during the pass
    uint64_t
        peaks_seen; // how many peaks there had been when QUERY_PEAK was last brought up to date
    uint32_t stack, thread;
    uint32_t series; // see growth.c
    uint8_t type, size_class, lifetime_class;
} TallyCell;

typedef ARRAY_OF(TallyCell) TallyCells;

// Finds cells by what their blocks have in common. Each value is an index plus 1.
typedef struct {
    TallyCells *cells;
    bool by_type, by_thread, by_size, by_lifetime;
    uint32_t *by_stack; // or by stack and type; NULL if other keys tell blocks apart too
    Map pairs;          // numbers each pair of stack and thread
    Map variants;       // by stack or pair, and all else
} CellIndex;

typedef struct {
    uint32_t stack, thread;
    unsigned type;
    uint64_t size, lifetime;
} CellKey;

void cell_index_init(CellIndex *index, TallyCells *cells, const QueryKeys *keys, size_t stacks);
void cell_index_free(CellIndex *index);

uint32_t cell_index_add(CellIndex *index, const CellKey *key);
uint32_t cell_index_search(CellIndex *index, const CellKey *key);

// Cells may move when one is added.
static ALWAYS_INLINE TallyCell *cell_index_find(CellIndex *index, CellKey key) {
    uint32_t number;
    if (index->by_stack) {
        uint32_t *place =
            &index->by_stack[index->by_type ? (size_t)key.stack * QUERY_TYPE_COUNT + key.type
                                            : key.stack];
        if (UNLIKELY(*place == 0))
            *place = cell_index_add(index, &(CellKey){key.stack, key.thread, key.type, 0, 0});
        number = *place;
    } else {
        number = cell_index_search(index, &key);
    }
    return &index->cells->items[number - 1];
}
