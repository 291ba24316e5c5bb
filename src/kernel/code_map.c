#include "kernel/code_map.h"

#include "base/sorted.h"

#include <string.h>

// The index of the first range that ends after `address`.
static size_t search(const CodeMap *map, uint64_t address) {
    return SORTED_COUNT_UP_TO(*map, end, address);
}

static void count_users(const CodeRange *ranges, size_t count, size_t change) {
    for (size_t index = 0; index < count; index++)
        if (ranges[index].file)
            ranges[index].file->users += change;
}

void code_map_add(CodeMap *map, CodeRange range) {
    ARRAY_RESERVE(*map, map->count + 3);
    size_t first = search(map, range.start), limit = first, count = 0;
    while (limit < map->count && map->items[limit].start < range.end)
        limit++;
    CodeRange pieces[3];
    if (first < limit && map->items[first].start < range.start) {
        pieces[count] = map->items[first];
        pieces[count++].end = range.start;
    }
    pieces[count++] = range;
    if (first < limit && map->items[limit - 1].end > range.end) {
        pieces[count] = map->items[limit - 1];
        pieces[count++].start = range.end;
    }
    count_users(pieces, count, 1);
    count_users(map->items + first, limit - first, SIZE_MAX);
    memmove(map->items + first + count, map->items + limit, (map->count - limit) * sizeof range);
    memcpy(map->items + first, pieces, count * sizeof range);
    map->count += count - (limit - first);
}

void code_map_free(CodeMap *map) {
    count_users(map->items, map->count, SIZE_MAX);
    free(map->items);
}

const CodeRange *code_map_find(const CodeMap *map, uint64_t address) {
    size_t index = search(map, address);
    return index < map->count && map->items[index].start <= address ? &map->items[index] : NULL;
}
