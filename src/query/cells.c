#include "query/cells.h"

void cell_index_init(CellIndex *index, TallyCells *cells, const QueryKeys *keys, size_t stacks) {
    *index = (CellIndex){.cells = cells,
                         .by_type = query_has_key(keys, QUERY_KEY_TYPE),
                         .by_on_cpu = query_has_key(keys, QUERY_KEY_ON_CPU),
                         .by_lifetime = query_has_key(keys, QUERY_KEY_LIFETIME)};
    index->by_size = index->by_on_cpu || query_has_key(keys, QUERY_KEY_SIZE);
    for (size_t number = 0; number < keys->count; number++)
        index->by_thread |= query_key_is_of_lane(keys->items[number]);
    if (!index->by_thread && !index->by_size && !index->by_lifetime) {
        size_t types = index->by_type ? QUERY_TYPE_COUNT : 1;
        index->by_stack = memory_zeroed(stacks, types * sizeof *index->by_stack);
        return;
    }
    index->recent = memory_zeroed(1 << CELLS_RECENT_BITS, sizeof *index->recent);
    index->recent[0].variant = UINT32_MAX; // the one place where an empty entry could match
}

void cell_index_free(CellIndex *index) {
    free(index->live.items);
    free(index->by_stack);
    free(index->recent);
    map_free(&index->owners);
    map_free(&index->variants);
}

uint32_t cell_index_add(CellIndex *index, uint32_t stack, uint32_t thread, uint32_t variant) {
    ARRAY_PUSH(*index->cells, (TallyCell){.stack = stack,
                                          .thread = thread,
                                          .type = (uint8_t)variant,
                                          .size_class = (uint8_t)(variant >> 8),
                                          .lifetime_class = (uint8_t)(variant >> 16)});
    ARRAY_PUSH(index->live, 0);
    return (uint32_t)index->cells->count;
}

uint32_t cell_index_search(CellIndex *index, uint64_t owner, uint32_t variant) {
    uint64_t short_owner = index->by_thread ? map_get(&index->owners, owner) : owner;
    if (index->by_thread && short_owner == 0) {
        short_owner = index->owners.count + 1;
        map_set(&index->owners, owner, (uint32_t)short_owner);
    }
    uint64_t key = short_owner << 24 | variant;
    uint32_t number = map_get(&index->variants, key);
    if (number == 0) {
        number = cell_index_add(index, (uint32_t)owner, (uint32_t)(owner >> 32), variant);
        map_set(&index->variants, key, number);
    }
    return number;
}
