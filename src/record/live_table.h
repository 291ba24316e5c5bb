// The live blocks of one process, by address.
#pragma once

#include "base/compiler.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t address; // zero marks a vacant slot
    uint64_t block, size;
    uint32_t stack, thread;
} LiveBlock;

typedef struct {
    LiveBlock *slots;
    size_t count, mask, grow_at;
    unsigned shift;
} LiveTable;

void live_table_init(LiveTable *table);
// For one of many tables, which may stay nearly empty.
void live_table_init_small(LiveTable *table);
void live_table_free(LiveTable *table);
void live_table_grow(LiveTable *table);

// Moves the blocks to the first `count` slots, oldest first. The table can then only be freed.
void live_table_sort(LiveTable *table);

static ALWAYS_INLINE size_t live_table_home(const LiveTable *table, uint64_t address) {
    return (size_t)((address ^ address >> 23) * 0x9e3779b97f4a7c15U >> table->shift);
}

// Returns the block at `address`, or the vacant slot where it belongs.
static ALWAYS_INLINE LiveBlock *live_table_find(const LiveTable *table, uint64_t address) {
    size_t index = live_table_home(table, address);
    while (table->slots[index].address != address && table->slots[index].address != 0)
        index = (index + 1) & table->mask;
    return &table->slots[index];
}

// Call it after filling a vacant slot. Slots may move.
static ALWAYS_INLINE void live_table_added(LiveTable *table) {
    if (UNLIKELY(++table->count > table->grow_at))
        live_table_grow(table);
}

static ALWAYS_INLINE void live_table_remove(LiveTable *table, LiveBlock *block) {
    size_t hole = (size_t)(block - table->slots), mask = table->mask;
    for (size_t index = (hole + 1) & mask; table->slots[index].address != 0;
         index = (index + 1) & mask) {
        size_t home = live_table_home(table, table->slots[index].address);
        if (((index - home) & mask) >= ((index - hole) & mask)) {
            table->slots[hole] = table->slots[index];
            hole = index;
        }
    }
    table->slots[hole].address = 0;
    table->count--;
}
