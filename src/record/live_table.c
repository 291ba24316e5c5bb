#include "record/live_table.h"

#include "base/memory.h"
#include "os/os.h"

#include <string.h>

enum {
    LINE = 64,
    SMALL_BUCKETS = 2,
    FIRST_BUCKETS = 256,
    LARGE_BUCKETS = 1 << 13, // from here on the index is on huge pages
    HUGE_BUCKETS = 1 << 18,
    FIRST_SLOTS = 8,
    FEW_SLOTS_LIMIT = 1 << 14, // beyond these, the first page gets its full size
    SLOTS_PER_PULSE = 1 << 16,
    LOOK_AHEAD = 16 // slots
};

_Static_assert(sizeof(LiveBucket) == LINE, "a bucket is a cache line");

static LiveSlot *slot_at(const LiveTable *table, size_t index) {
    return live_table_slot(table, table->numbered, index);
}

static size_t bytes_of(const LiveTable *table, size_t slots) {
    return slots * (table->numbered ? sizeof(LiveSlot) : offsetof(LiveSlot, note));
}

static void *allocate_on_huge_pages(size_t size) {
    void *memory = os_table_allocate(size);
    if (!memory)
        memory_exhausted();
    return memory;
}

static size_t index_size(const LiveTable *table) {
    return (table->bucket_count * LINE + OS_TABLE_STEP - 1) / OS_TABLE_STEP * OS_TABLE_STEP;
}

// Buckets that seldom overflow are worth more than memory until the index outgrows the processor's
// caches. A huge table takes at most 45 bytes a block, and 37 without numbers.
static void allocate_index(LiveTable *table, size_t buckets) {
    table->bucket_count = buckets;
    table->index_memory = buckets < LARGE_BUCKETS ? memory_zeroed(buckets + 1, LINE)
                                                  : allocate_on_huge_pages(index_size(table));
    table->buckets =
        (LiveBucket *)((char *)table->index_memory + (0 - (uintptr_t)table->index_memory) % LINE);
    table->grow_at = buckets * LIVE_WAYS *
                     (buckets < LARGE_BUCKETS  ? 40
                      : buckets < HUGE_BUCKETS ? 65
                                               : 75) /
                     100;
}

static void free_index(LiveTable *table) {
    if (table->bucket_count < LARGE_BUCKETS)
        free(table->index_memory);
    else
        os_table_free(table->index_memory, index_size(table));
    table->index_memory = table->buckets = NULL;
}

void live_table_init(LiveTable *table, bool numbered, bool small, _Atomic uint32_t *pulse) {
    *table = (LiveTable){.numbered = numbered, .pulse = pulse, .capacity = FIRST_SLOTS};
    table->pages = (LiveSlot **)memory_zeroed(1, sizeof(void *));
    table->pages[0] = memory_resize(NULL, bytes_of(table, FIRST_SLOTS), 1);
    allocate_index(table, small ? SMALL_BUCKETS : FIRST_BUCKETS);
}

static void free_page(LiveTable *table, size_t page) {
    if (table->capacity < LIVE_PAGE_SLOTS)
        free(table->pages[page]);
    else
        os_table_free(table->pages[page], bytes_of(table, LIVE_PAGE_SLOTS));
    table->pages[page] = NULL;
}

void live_table_free(LiveTable *table) {
    free_index(table);
    for (size_t page = 0; page * LIVE_PAGE_SLOTS < table->capacity; page++)
        free_page(table, page);
    free((void *)table->pages);
    map_free(&table->size_parts[0]);
    map_free(&table->size_parts[1]);
    *table = (LiveTable){0};
}

void live_table_add_slots(LiveTable *table) {
    if (table->capacity < FEW_SLOTS_LIMIT) {
        table->capacity *= 2;
        table->pages[0] = memory_resize(table->pages[0], bytes_of(table, table->capacity), 1);
        return;
    }
    if (table->capacity > UINT32_MAX - LIVE_PAGE_SLOTS)
        memory_exhausted();
    size_t last = table->capacity / LIVE_PAGE_SLOTS;
    LiveSlot *page = allocate_on_huge_pages(bytes_of(table, LIVE_PAGE_SLOTS));
    if (last == 0) {
        memcpy(page, table->pages[0], bytes_of(table, table->used));
        free_page(table, 0);
    }
    table->pages = (LiveSlot **)memory_resize((void *)table->pages, last + 1, sizeof(void *));
    table->pages[last] = page;
    table->capacity = (uint32_t)((last + 1) * LIVE_PAGE_SLOTS);
}

static ALWAYS_INLINE void beat(const LiveTable *table, size_t index) {
    if (UNLIKELY(index % SLOTS_PER_PULSE == SLOTS_PER_PULSE - 1))
        ++*table->pulse;
}

// The table has never had more blocks, so no slot is vacant.
void live_table_grow(LiveTable *table) {
    size_t buckets = table->bucket_count;
    free_index(table);
    allocate_index(table, buckets < HUGE_BUCKETS ? 2 * buckets : buckets + buckets / 2);
    for (uint32_t index = 0; index < table->used; index++) {
        beat(table, index);
        const LiveSlot *later = slot_at(table, MIN_OF(index + LOOK_AHEAD, table->used - 1));
        __builtin_prefetch(live_table_home(table, live_hash(later->address)), 1);
        uint64_t hash = live_hash(slot_at(table, index)->address);
        live_table_index(table, live_table_home(table, hash), hash, index);
    }
}

void live_table_set_large(LiveTable *table, uint64_t address, uint64_t size) {
    const uint32_t parts[] = {(uint32_t)(size >> 16), (uint32_t)(size >> 48)};
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        if (parts[part] != 0)
            map_set(&table->size_parts[part], address, parts[part]);
        else if (size == 0)
            map_remove(&table->size_parts[part], address);
    }
}

uint64_t live_table_get_large(const LiveTable *table, uint64_t address) {
    return (uint64_t)map_get(&table->size_parts[0], address) << 16 |
           (uint64_t)map_get(&table->size_parts[1], address) << 48;
}

static void visit_slots(const LiveTable *table, size_t first, size_t end, CensusVisitor *visit,
                        void *context) {
    for (size_t index = first; index < end; index++) {
        const LiveSlot *slot = slot_at(table, index);
        beat(table, index);
        if (slot->address != 0) {
            CensusBlock block = live_table_read(table, table->numbered, slot);
            visit(context, &block);
        }
    }
}

void live_table_visit(const LiveTable *table, CensusVisitor *visit, void *context) {
    visit_slots(table, 0, table->used, visit, context);
}

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    FEW_SLOTS = 48
};

// Slots whose notes agree in all bits from `bits` up.
typedef struct {
    size_t first, end;
    unsigned bits;
} Run;

typedef ARRAY_OF(Run) Runs;

static LiveSlot *numbered_at(const LiveTable *table, size_t index) {
    return live_table_slot(table, true, index);
}

static void sort_few(const LiveTable *table, Run run) {
    for (size_t index = run.first + 1; index < run.end; index++) {
        LiveSlot moved = *numbered_at(table, index);
        size_t place = index;
        for (; place > run.first && numbered_at(table, place - 1)->note > moved.note; place--)
            *numbered_at(table, place) = *numbered_at(table, place - 1);
        *numbered_at(table, place) = moved;
    }
}

// A step of a radix sort in place.
static void split_run(const LiveTable *table, Run run, Runs *rest) {
    unsigned shift = run.bits - MIN_OF(run.bits, DIGIT_BITS);
    size_t next[DIGITS], ends[DIGITS] = {0}, moves = 0;
    for (size_t index = run.first; index < run.end; index++)
        ends[(numbered_at(table, index)->note >> shift) % DIGITS]++;
    for (size_t digit = 0, start = run.first; digit < DIGITS; start = ends[digit++]) {
        if (ends[digit] > 1 && shift > 0)
            ARRAY_PUSH(*rest, (Run){start, start + ends[digit], shift});
        next[digit] = start;
        ends[digit] += start;
    }
    for (size_t digit = 0; digit < DIGITS; digit++) {
        while (next[digit] < ends[digit]) {
            LiveSlot *from = numbered_at(table, next[digit]), moved = *from;
            LiveSlot *to = numbered_at(table, next[(moved.note >> shift) % DIGITS]++);
            *from = *to;
            *to = moved;
            beat(table, moves++);
        }
    }
}

// Moves the blocks to the first slots, in order.
static void sort(LiveTable *table) {
    uint64_t differing = 1;
    table->used = 0;
    for (size_t index = 0; table->used < table->count; index++) {
        const LiveSlot *slot = numbered_at(table, index);
        beat(table, index);
        if (slot->address != 0) {
            *numbered_at(table, table->used++) = *slot;
            differing |= slot->note ^ numbered_at(table, 0)->note;
        }
    }
    Runs runs = {0};
    ARRAY_PUSH(runs, (Run){0, table->used, 64 - (unsigned)__builtin_clzll(differing)});
    while (runs.count > 0) {
        Run run = runs.items[--runs.count];
        if (run.end - run.first <= FEW_SLOTS) {
            sort_few(table, run);
        } else {
            split_run(table, run, &runs);
            ++*table->pulse;
        }
    }
    free(runs.items);
}

void live_table_drain(LiveTable *table, CensusVisitor *visit, void *context) {
    free_index(table);
    if (table->numbered)
        sort(table);
    for (size_t first = 0; first < table->used; first += LIVE_PAGE_SLOTS) {
        visit_slots(table, first, MIN_OF(first + LIVE_PAGE_SLOTS, table->used), visit, context);
        free_page(table, first / LIVE_PAGE_SLOTS);
    }
    live_table_free(table);
}
