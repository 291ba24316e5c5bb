#include "query/cells.h"

void cell_index_init(CellIndex *index, TallyCells *cells, const QueryKeys *keys, size_t stacks) {
    *index = (CellIndex){.cells = cells,
                         .by_type = query_has_key(keys, QUERY_KEY_TYPE),
                         .by_thread = query_has_key(keys, QUERY_KEY_THREAD) ||
                                      query_has_key(keys, QUERY_KEY_PROCESS),
                         .by_size = query_has_key(keys, QUERY_KEY_SIZE),
                         .by_lifetime = query_has_key(keys, QUERY_KEY_LIFETIME)};
    if (!index->by_thread && !index->by_size && !index->by_lifetime)
        index->by_stack = memory_zeroed(stacks, (index->by_type ? QUERY_TYPE_COUNT : 1) *
                                                    sizeof *index->by_stack);
}

void cell_index_free(CellIndex *index) {
    free(index->by_stack);
    map_free(&index->pairs);
    map_free(&index->variants);
}

static ALWAYS_INLINE TallyCell blank_cell(const CellIndex *index, const CellKey *key) {
    return (TallyCell){.stack = key->stack,
                       .thread = key->thread,
                       .type = (uint8_t)(index->by_type ? key->type : 0),
                       .size_class = (uint8_t)(index->by_size ? query_class_of(key->size) : 0),
                       .lifetime_class =
                           (uint8_t)(index->by_lifetime ? query_class_of(key->lifetime) : 0)};
}

uint32_t cell_index_add(CellIndex *index, const CellKey *key) {
    ARRAY_PUSH(*index->cells, blank_cell(index, key));
    return (uint32_t)index->cells->count;
}

uint32_t cell_index_search(CellIndex *index, const CellKey *key) {
    uint64_t owner = key->stack;
    if (index->by_thread) {
        uint64_t pair = (uint64_t)key->thread << 32 | key->stack;
        owner = map_get(&index->pairs, pair);
        if (UNLIKELY(owner == 0)) {
            owner = index->pairs.count + 1;
            map_set(&index->pairs, pair, (uint32_t)owner);
        }
    }
    TallyCell blank = blank_cell(index, key);
    uint64_t variant = owner << 24 | (uint64_t)blank.type << 16 | (uint64_t)blank.size_class << 8 |
                       blank.lifetime_class;
    uint32_t number = map_get(&index->variants, variant);
    if (UNLIKELY(number == 0)) {
        number = cell_index_add(index, key);
        map_set(&index->variants, variant, number);
    }
    return number;
}
