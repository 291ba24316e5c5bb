#include "record/live_table.h"

#include "base/memory.h"
#include "os/os.h"

enum {
    SMALL_BITS = 5,
    FIRST_BITS = 10,
    LARGE_BITS = 16 // from here on a table fills a huge page
};

static void allocate(LiveTable *table, unsigned bits) {
    size_t capacity = (size_t)1 << bits;
    table->slots = bits < LARGE_BITS ? memory_zeroed(capacity, sizeof(LiveBlock))
                                     : os_table_allocate(capacity * sizeof(LiveBlock));
    if (!table->slots)
        memory_exhausted();
    table->mask = capacity - 1;
    table->shift = 64 - bits;
    // Short searches are worth more than memory until the table outgrows the processor's caches.
    table->grow_at = bits < LARGE_BITS ? capacity / 8 : capacity / 2;
}

void live_table_init(LiveTable *table) {
    table->count = 0;
    allocate(table, FIRST_BITS);
}

void live_table_init_small(LiveTable *table) {
    table->count = 0;
    allocate(table, SMALL_BITS);
}

void live_table_free(LiveTable *table) {
    if (table->mask + 1 < (size_t)1 << LARGE_BITS)
        free(table->slots);
    else
        os_table_free(table->slots, (table->mask + 1) * sizeof(LiveBlock));
    *table = (LiveTable){0};
}

void live_table_grow(LiveTable *table) {
    LiveTable old = *table;
    allocate(table, 64 - old.shift + 1);
    for (size_t index = 0; index <= old.mask; index++)
        if (old.slots[index].address != 0)
            *live_table_find(table, old.slots[index].address) = old.slots[index];
    live_table_free(&old);
}

// A radix sort. The table is at most half full, so its other half is the room for that.
void live_table_sort(LiveTable *table) {
    enum {
        DIGIT_BITS = 8,
        DIGITS = 1 << DIGIT_BITS
    };
    size_t count = 0;
    uint64_t differing = 0;
    for (size_t index = 0; index <= table->mask; index++) {
        if (table->slots[index].address != 0) {
            table->slots[count++] = table->slots[index];
            differing |= table->slots[index].block ^ table->slots[0].block;
        }
    }
    LiveBlock *from = table->slots, *to = table->slots + count;
    for (unsigned shift = 0; from != table->slots || (shift < 64 && differing >> shift);
         shift += DIGIT_BITS) {
        size_t places[DIGITS + 1] = {0};
        for (size_t index = 0; index < count; index++)
            places[(from[index].block >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            places[digit] += places[digit - 1];
        for (size_t index = 0; index < count; index++)
            to[places[(from[index].block >> shift) % DIGITS]++] = from[index];
        LiveBlock *sorted = to;
        to = from;
        from = sorted;
    }
}
