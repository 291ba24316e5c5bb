#include "base/map.h"

#include "base/memory.h"

static MapSlot *find_slot(const Map *map, uint64_t key) {
    size_t index = map_home(map, key);
    while (map->slots[index].value != 0 && map->slots[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

static void grow(Map *map) {
    Map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = memory_zeroed(map->capacity, sizeof(MapSlot));
    for (size_t index = 0; index < old.capacity; index++)
        if (old.slots[index].value != 0)
            *find_slot(map, old.slots[index].key) = old.slots[index];
    free(old.slots);
}

void map_set(Map *map, uint64_t key, uint32_t value) {
    if (map->count * 2 >= map->capacity)
        grow(map);
    MapSlot *slot = find_slot(map, key);
    map->count += slot->value == 0;
    *slot = (MapSlot){key, value};
}

void map_remove(Map *map, uint64_t key) {
    if (map_get(map, key) == 0)
        return;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(find_slot(map, key) - map->slots);
    // Later entries of the run move back, so that no search stops early at the hole.
    for (size_t next = (hole + 1) & mask; map->slots[next].value != 0; next = (next + 1) & mask) {
        if (((next - map_home(map, map->slots[next].key)) & mask) >= ((next - hole) & mask)) {
            map->slots[hole] = map->slots[next];
            hole = next;
        }
    }
    map->slots[hole] = (MapSlot){0, 0};
    map->count--;
}

void map_free(Map *map) {
    free(map->slots);
    *map = (Map){0};
}
