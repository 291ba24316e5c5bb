// The live blocks of one heap, by address.
//
// The blocks lie densely in *slots*, which are reused latest first and so are mostly in the cache.
// An index of *buckets* leads there. A bucket is one cache line, and is searched without a loop. A
// full one sends its blocks on to the next. Growth moves no block: it only builds a new index.
#pragma once

#include "base/compiler.h"
#include "base/map.h"
#include "excerpt/census.h"

#include <emmintrin.h>
#include <stdatomic.h>
#include <stdbool.h>

// A table that is not `numbered` has no room for the last member.
typedef struct {
    uint64_t address; // zero marks a vacant slot
    uint64_t birth;   // | time | whether the size has higher bits | its lowest 16 |
    uint32_t stack;   // of a vacant slot: the next, plus 1
    uint32_t thread;  // of a vacant slot: one that is LIVE_LEAD further down, to prefetch
    uint64_t note;    // as in CensusBlock
} LiveSlot;

enum {
    LIVE_LARGE = 1 << 16,
    LIVE_TIME_SHIFT = 17,
    LIVE_WAYS = 10,
    LIVE_LEAD = 8,
    LIVE_PAGE_SLOTS = 1 << 18
};

typedef struct {
    uint16_t tags[LIVE_WAYS]; // parts of the hashes; zero marks a vacant way
    uint32_t passed;          // how many blocks lie further on because it was full
    uint32_t slots[LIVE_WAYS];
} LiveBucket;

typedef struct {
    LiveBucket *buckets;
    size_t bucket_count, count, grow_at;
    LiveSlot **pages;            // only the first may be smaller than LIVE_PAGE_SLOTS
    uint32_t used, capacity;     // of slots
    uint32_t vacant;             // a used slot, plus 1
    uint32_t vacated[LIVE_LEAD]; // the latest vacant slots, by the count at that time
    bool numbered;
    uint64_t bytes; // of all its blocks
    void *index_memory;
    Map size_parts[2];       // by address: bits 16 to 47 of a size, and the rest
    _Atomic uint32_t *pulse; // counts up during long work
} LiveTable;

// Where a search has ended. It holds until the table changes.
typedef struct {
    LiveSlot *slot; // NULL if there is no such block
    LiveBucket *home, *bucket;
    unsigned way;
} LivePlace;

// `small` is for one of many tables, which may stay nearly empty.
void live_table_init(LiveTable *table, bool numbered, bool small, _Atomic uint32_t *pulse);
void live_table_free(LiveTable *table);

void live_table_visit(const LiveTable *table, CensusVisitor *visit, void *context);
// Frees the table on the way. A numbered one is visited in order of the notes.
void live_table_drain(LiveTable *table, CensusVisitor *visit, void *context);

// The slow ways of the functions below.
void live_table_grow(LiveTable *table);
void live_table_add_slots(LiveTable *table);
void live_table_set_large(LiveTable *table, uint64_t address, uint64_t size);
uint64_t live_table_get_large(const LiveTable *table, uint64_t address);

// From here on, `numbered` repeats the table's, as a constant.
static ALWAYS_INLINE LiveSlot *live_table_slot(const LiveTable *table, bool numbered,
                                               size_t index) {
    return (LiveSlot *)((char *)table->pages[index / LIVE_PAGE_SLOTS] +
                        index % LIVE_PAGE_SLOTS *
                            (numbered ? sizeof(LiveSlot) : offsetof(LiveSlot, note)));
}

// With one multiplication, blocks at strides near a Fibonacci number would share buckets.
static ALWAYS_INLINE uint64_t live_hash(uint64_t address) {
    uint64_t mixed = address * 0x9e3779b97f4a7c15U;
    return (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15U;
}

static ALWAYS_INLINE uint32_t live_tag(uint64_t hash) {
    return (uint32_t)hash >> 16 | 1;
}

static ALWAYS_INLINE LiveBucket *live_table_home(const LiveTable *table, uint64_t hash) {
    return &table->buckets[(size_t)((__uint128_t)hash * table->bucket_count >> 64)];
}

static ALWAYS_INLINE LiveBucket *live_table_after(const LiveTable *table, LiveBucket *bucket) {
    return bucket + 1 == table->buckets + table->bucket_count ? table->buckets : bucket + 1;
}

// Returns a bit for each way that has the tag.
static ALWAYS_INLINE unsigned live_bucket_match(const LiveBucket *bucket, uint32_t tag) {
    const __m128i *halves = (const __m128i *)bucket;
    __m128i wanted = _mm_shuffle_epi32(_mm_shufflelo_epi16(_mm_cvtsi32_si128((int)tag), 0), 0);
    __m128i equal =
        _mm_packs_epi16(_mm_cmpeq_epi16(halves[0], wanted), _mm_cmpeq_epi16(halves[1], wanted));
    return (unsigned)_mm_movemask_epi8(equal) & ((1U << LIVE_WAYS) - 1);
}

static ALWAYS_INLINE LivePlace live_table_find(const LiveTable *table, bool numbered,
                                               uint64_t address) {
    uint64_t hash = live_hash(address);
    LiveBucket *home = live_table_home(table, hash), *bucket = home;
    do {
        for (unsigned ways = live_bucket_match(bucket, live_tag(hash)); ways; ways &= ways - 1) {
            unsigned way = (unsigned)__builtin_ctz(ways);
            LiveSlot *slot = live_table_slot(table, numbered, bucket->slots[way]);
            if (LIKELY(slot->address == address))
                return (LivePlace){slot, home, bucket, way};
        }
    } while (UNLIKELY(bucket->passed != 0) && (bucket = live_table_after(table, bucket)) != home);
    return (LivePlace){.home = home};
}

// Asks for the line of the slot that a search would most likely read.
static ALWAYS_INLINE void live_table_prefetch_slot(const LiveTable *table, bool numbered,
                                                   uint64_t hash) {
    const LiveBucket *home = live_table_home(table, hash);
    unsigned ways = live_bucket_match(home, live_tag(hash)) | 1U << (LIVE_WAYS - 1);
    __builtin_prefetch(live_table_slot(table, numbered, home->slots[__builtin_ctz(ways)]), 1);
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

static ALWAYS_INLINE void live_table_index(LiveTable *table, LiveBucket *bucket, uint64_t hash,
                                           uint32_t slot) {
    unsigned vacant;
    for (; UNLIKELY((vacant = live_bucket_match(bucket, 0)) == 0);
         bucket = live_table_after(table, bucket))
        bucket->passed++;
    bucket->tags[__builtin_ctz(vacant)] = (uint16_t)live_tag(hash);
    bucket->slots[__builtin_ctz(vacant)] = slot;
}

static ALWAYS_INLINE uint32_t live_table_take_slot(LiveTable *table, bool numbered) {
    if (table->vacant == 0) {
        if (UNLIKELY(table->used == table->capacity))
            live_table_add_slots(table);
        return table->used++;
    }
    uint32_t index = table->vacant - 1;
    const LiveSlot *slot = live_table_slot(table, numbered, index);
    table->vacant = slot->stack;
    table->vacated[table->count % LIVE_LEAD] = slot->thread;
    __builtin_prefetch(live_table_slot(table, numbered, slot->thread), 1);
    return index;
}

// `home` is from a search that found no block at that address.
static ALWAYS_INLINE void live_table_add(LiveTable *table, bool numbered, LiveBucket *home,
                                         const CensusBlock *block) {
    uint32_t index = live_table_take_slot(table, numbered);
    live_table_index(table, home, live_hash(block->address), index);
    LiveSlot *slot = live_table_slot(table, numbered, index);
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
    if (UNLIKELY(++table->count > table->grow_at))
        live_table_grow(table);
}

static ALWAYS_INLINE void live_table_remove(LiveTable *table, LivePlace place) {
    LiveSlot *slot = place.slot;
    table->bytes -= slot->birth % LIVE_LARGE;
    if (UNLIKELY(slot->birth & LIVE_LARGE)) {
        table->bytes -= live_table_get_large(table, slot->address);
        live_table_set_large(table, slot->address, 0);
    }
    for (LiveBucket *bucket = place.home; UNLIKELY(bucket != place.bucket);
         bucket = live_table_after(table, bucket))
        bucket->passed--;
    place.bucket->tags[place.way] = 0;
    slot->address = 0;
    slot->stack = table->vacant;
    uint32_t index = place.bucket->slots[place.way],
             *vacated = &table->vacated[--table->count % LIVE_LEAD];
    slot->thread = *vacated;
    *vacated = index;
    table->vacant = index + 1;
}
