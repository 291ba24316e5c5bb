// A hash table from 64-bit keys to 32-bit values other than zero. Zero is an empty map.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t key;
    uint32_t value; // zero marks a vacant slot
} MapSlot;

typedef struct {
    MapSlot *slots;
    size_t count, capacity;
} Map;

static inline size_t map_home(const Map *map, uint64_t key) {
    uint64_t mixed = (key ^ (key >> 29)) * 0x9e3779b97f4a7c15U;
    return (size_t)(mixed >> 32) & (map->capacity - 1);
}

// Returns the key's value, or zero if it has none.
static inline uint32_t map_get(const Map *map, uint64_t key) {
    if (map->capacity == 0)
        return 0;
    for (size_t index = map_home(map, key);; index = (index + 1) & (map->capacity - 1)) {
        const MapSlot *slot = &map->slots[index];
        if (slot->key == key || slot->value == 0)
            return slot->value;
    }
}

// Adds the key or replaces its value.
void map_set(Map *map, uint64_t key, uint32_t value);
void map_remove(Map *map, uint64_t key);
// Leaves an empty map, ready for use.
void map_free(Map *map);
