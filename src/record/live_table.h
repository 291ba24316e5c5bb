// The live blocks of one heap, by address.
//
// Linear probing that never wraps: there are some slots after the last home, and the last of those
// stays vacant. Homes keep their order when the table grows, so a large one moves from front to
// back, and gives its old memory up as it goes.
#pragma once

#include "base/compiler.h"
#include "base/map.h"
#include "excerpt/census.h"

#include <stdatomic.h>
#include <stdbool.h>

// A table that is not `numbered` has no room for the last member.
typedef struct {
    uint64_t address; // zero marks a vacant slot
    uint64_t birth;   // | time | whether the size has higher bits | its lowest 16 |
    uint32_t stack, thread;
    uint64_t note; // as in CensusBlock
} LiveSlot;

enum {
    LIVE_LARGE = 1 << 16,
    LIVE_TIME_SHIFT = 17
};

typedef struct {
    LiveSlot *slots, *last;
    size_t homes, count, grow_at, slack;
    uint64_t bytes; // of all its blocks
    bool numbered;
    Map size_parts[2];       // by address: bits 16 to 47 of a size, and the rest
    _Atomic uint32_t *pulse; // counts up during long work
} LiveTable;

// `small` is for one of many tables, which may stay nearly empty.
void live_table_init(LiveTable *table, bool numbered, bool small, _Atomic uint32_t *pulse);
void live_table_free(LiveTable *table);

void live_table_visit(const LiveTable *table, CensusVisitor *visit, void *context);
// Frees the table on the way. A numbered one is visited in order of the notes.
void live_table_drain(LiveTable *table, CensusVisitor *visit, void *context);

void live_table_grow(LiveTable *table);
void live_table_set_large(LiveTable *table, uint64_t address, uint64_t size);
uint64_t live_table_get_large(const LiveTable *table, uint64_t address);

// From here on, `numbered` repeats the table's, as a constant.
static ALWAYS_INLINE LiveSlot *live_table_step(const LiveSlot *slot, bool numbered, size_t count) {
    return (LiveSlot *)((char *)slot +
                        count * (numbered ? sizeof *slot : offsetof(LiveSlot, note)));
}

static ALWAYS_INLINE LiveSlot *live_table_home(const LiveTable *table, bool numbered,
                                               uint64_t address) {
    uint64_t hash = (address ^ address >> 23) * 0x9e3779b97f4a7c15U;
    return live_table_step(table->slots, numbered,
                           (size_t)((__uint128_t)hash * table->homes >> 64));
}

// Returns the block at `address`, or the vacant slot where it belongs.
static ALWAYS_INLINE LiveSlot *live_table_find(const LiveTable *table, bool numbered,
                                               uint64_t address) {
    LiveSlot *slot = live_table_home(table, numbered, address);
    while (slot->address != address && slot->address != 0)
        slot = live_table_step(slot, numbered, 1);
    return slot;
}

static ALWAYS_INLINE CensusBlock live_table_read(const LiveTable *table, bool numbered,
                                                 const LiveSlot *slot) {
    uint64_t size = slot->birth % LIVE_LARGE;
    if (UNLIKELY(slot->birth & LIVE_LARGE))
        size += live_table_get_large(table, slot->address);
    return (CensusBlock){
        slot->address, size,        slot->birth >> LIVE_TIME_SHIFT, numbered ? slot->note : 0,
        slot->stack,   slot->thread};
}

// Fills the vacant slot that live_table_find gave. Slots may move.
static ALWAYS_INLINE void live_table_add(LiveTable *table, bool numbered, LiveSlot *slot,
                                         const CensusBlock *block) {
    slot->address = block->address;
    slot->birth = block->time << LIVE_TIME_SHIFT | block->size % LIVE_LARGE;
    slot->stack = block->stack;
    slot->thread = block->thread;
    table->bytes += block->size;
    if (numbered)
        slot->note = block->note;
    if (UNLIKELY(block->size >= LIVE_LARGE)) {
        slot->birth |= LIVE_LARGE;
        live_table_set_large(table, block->address, block->size);
    }
    if (UNLIKELY(++table->count > table->grow_at || slot == table->last))
        live_table_grow(table);
}

static ALWAYS_INLINE void live_table_move(LiveSlot *to, const LiveSlot *from, bool numbered) {
    __builtin_memcpy(to, from, numbered ? sizeof *to : offsetof(LiveSlot, note));
}

static ALWAYS_INLINE void live_table_remove(LiveTable *table, bool numbered, LiveSlot *hole) {
    table->bytes -= hole->birth % LIVE_LARGE;
    if (UNLIKELY(hole->birth & LIVE_LARGE)) {
        table->bytes -= live_table_get_large(table, hole->address);
        live_table_set_large(table, hole->address, 0);
    }
    for (LiveSlot *slot = live_table_step(hole, numbered, 1); slot->address != 0;
         slot = live_table_step(slot, numbered, 1)) {
        if (live_table_home(table, numbered, slot->address) <= hole) {
            live_table_move(hole, slot, numbered);
            hole = slot;
        }
    }
    hole->address = 0;
    table->count--;
}
