// A cell sums the blocks that no key of the query can tell apart, so memory follows distinct stacks
// and never events.
#pragma once

#include "base/map.h"
#include "query/question.h"

// A member that no key needs is zero, but for a `thread`, which may then be any.
typedef struct {
    QueryFigures figures;
    uint64_t
        peaks_seen; // how many peaks there had been when QUERY_PEAK was last brought up to date
    uint64_t older; // how many of its blocks were allocated before the window
    uint32_t stack, thread;
    uint8_t type, size_class, lifetime_class;
} TallyCell;

typedef ARRAY_OF(TallyCell) TallyCells;

enum {
    CELLS_RECENT_BITS = 13,
    CELLS_IN_CACHE = 1 << 14
};

typedef struct {
    uint64_t owner; // the stack and, if that matters, the thread
    uint32_t variant, number;
} RecentCell;

// Finds cells by what their blocks have in common. Each value is an index plus 1.
typedef struct {
    TallyCells *cells;
    ARRAY_OF(uint64_t) live; // bytes, by cell; apart from them, since growth.c reads it often
    bool by_type, by_thread, by_size, by_lifetime;
    bool by_on_cpu;     // which then stands in the place of the size
    uint32_t *by_stack; // or by stack and type; NULL if other keys tell blocks apart too
    RecentCell *recent; // in that case, a cache before the two maps
    Map owners;         // numbers them
    Map variants;       // by that number, and all else
} CellIndex;

// What a loop knows about its index, so that the compiler can leave the other cases out.
typedef enum {
    CELLS_BY_STACK,
    CELLS_BY_STACK_AND_TYPE,
    CELLS_BY_MORE
} CellLayout;

typedef struct {
    uint32_t stack, thread;
    unsigned type;
    uint64_t size, lifetime;
} CellKey;

static inline CellKey cell_key_of(const TallyCell *cell) {
    return (CellKey){cell->stack, cell->thread, cell->type, query_class_start(cell->size_class),
                     query_class_start(cell->lifetime_class)};
}

void cell_index_init(CellIndex *index, TallyCells *cells, const QueryKeys *keys, size_t stacks);
void cell_index_free(CellIndex *index);

static inline CellLayout cell_index_layout(const CellIndex *index) {
    return !index->by_stack ? CELLS_BY_MORE
           : index->by_type ? CELLS_BY_STACK_AND_TYPE
                            : CELLS_BY_STACK;
}

// A variant is a type, a size class and a lifetime class, in a byte each from the lowest.
uint32_t cell_index_add(CellIndex *index, uint32_t stack, uint32_t thread, uint32_t variant);
uint32_t cell_index_search(CellIndex *index, uint64_t owner, uint32_t variant);

// Returns the cell's index. Cells may move when one is added.
static ALWAYS_INLINE size_t cell_index_find_as(CellIndex *index, CellLayout layout, CellKey key) {
    if (layout != CELLS_BY_MORE) {
        bool typed = layout == CELLS_BY_STACK_AND_TYPE;
        uint32_t *place =
            &index->by_stack[typed ? (size_t)key.stack * QUERY_TYPE_COUNT + key.type : key.stack];
        if (UNLIKELY(*place == 0))
            *place = cell_index_add(index, key.stack, key.thread, typed ? key.type : 0);
        return *place - (size_t)1;
    }
    uint64_t owner = index->by_thread ? (uint64_t)key.thread << 32 | key.stack : key.stack;
    uint32_t variant = index->by_type ? key.type : 0;
    if (index->by_size)
        variant |= query_class_of(key.size) << 8;
    if (index->by_lifetime)
        variant |= query_class_of(key.lifetime) << 16;
    uint64_t hash = (owner + ((uint64_t)variant << 21)) * 0x9e3779b97f4a7c15U;
    RecentCell *recent = &index->recent[hash >> (64 - CELLS_RECENT_BITS)];
    if (UNLIKELY(recent->owner != owner || recent->variant != variant))
        *recent = (RecentCell){owner, variant, cell_index_search(index, owner, variant)};
    return recent->number - (size_t)1;
}

// Whether the cells have outgrown the processor's nearer caches.
static inline bool cell_index_is_large(const CellIndex *index) {
    return index->by_stack && index->cells->count > CELLS_IN_CACHE;
}

// For a large index. Fetches the cells of a stack that is needed soon, and the place that leads to
// those of one that is needed later.
static ALWAYS_INLINE void cell_index_prefetch(const CellIndex *index, CellLayout layout,
                                              uint32_t soon, uint32_t later) {
    size_t types = layout == CELLS_BY_STACK_AND_TYPE ? QUERY_TYPE_COUNT : 1;
    __builtin_prefetch(&index->by_stack[later * types]);
    for (size_t type = 0; type < types; type++) {
        uint32_t number = index->by_stack[soon * types + type];
        number -= number != 0;
        const TallyCell *cell = &index->cells->items[number];
        __builtin_prefetch(&index->live.items[number]);
        __builtin_prefetch(cell);
        __builtin_prefetch(&cell->figures.of[QUERY_SHORT_LIVED]);
        __builtin_prefetch(&cell->peaks_seen);
    }
}

static inline TallyCell *cell_index_find(CellIndex *index, CellKey key) {
    size_t number = cell_index_find_as(index, cell_index_layout(index), key);
    return &index->cells->items[number];
}
