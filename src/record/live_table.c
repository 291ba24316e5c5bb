#include "record/live_table.h"

#include "base/memory.h"
#include "os/os.h"

enum {
    SMALL_HOMES = 32,
    FIRST_HOMES = 1024,
    LARGE_HOMES = 1 << 16, // from here on a table fills a huge page
    HUGE_HOMES = 1 << 20,
    SLACK_STEP = 8,
    SLOTS_PER_PULSE = 1 << 16
};

static LiveSlot *slot_at(const LiveTable *table, size_t index) {
    return live_table_step(table->slots, table->numbered, index);
}

static size_t bytes_of(const LiveTable *table, size_t slots) {
    return slots * (table->numbered ? sizeof(LiveSlot) : offsetof(LiveSlot, note));
}

// Short searches are worth more than memory until the table outgrows the processor's caches. A huge
// one takes at most 46 bytes a block, and 38 without numbers.
static void allocate(LiveTable *table, size_t homes) {
    table->homes = homes;
    table->slack += SLACK_STEP;
    size_t size = bytes_of(table, homes + table->slack);
    table->slots = homes < LARGE_HOMES ? memory_zeroed(size, 1) : os_table_allocate(size);
    if (!table->slots)
        memory_exhausted();
    table->last = slot_at(table, homes + table->slack - 1);
    table->grow_at = homes < LARGE_HOMES  ? homes / 8
                     : homes < HUGE_HOMES ? homes / 2
                                          : homes / 100 * (table->numbered ? 84 : 80);
}

void live_table_init(LiveTable *table, bool numbered, bool small, _Atomic uint32_t *pulse) {
    *table = (LiveTable){.numbered = numbered, .pulse = pulse};
    allocate(table, small ? SMALL_HOMES : FIRST_HOMES);
}

static void free_slots(const LiveTable *table) {
    if (table->homes < LARGE_HOMES)
        free(table->slots);
    else
        os_table_free(table->slots, bytes_of(table, table->homes + table->slack));
}

void live_table_free(LiveTable *table) {
    free_slots(table);
    map_free(&table->size_parts[0]);
    map_free(&table->size_parts[1]);
    *table = (LiveTable){0};
}

// Call it for each slot in order. Unless `released` is NULL, those before it are done with.
static ALWAYS_INLINE void pass_slot(const LiveTable *table, size_t index, size_t *released) {
    if (LIKELY(index % SLOTS_PER_PULSE != SLOTS_PER_PULSE - 1))
        return;
    ++*table->pulse;
    for (; released && *released + OS_TABLE_STEP <= bytes_of(table, index);
         *released += OS_TABLE_STEP)
        os_table_release(table->slots, *released, OS_TABLE_STEP);
}

static ALWAYS_INLINE void move_all(LiveTable *table, const LiveTable *old, bool numbered) {
    size_t released = 0;
    for (size_t index = 0; index < old->homes + old->slack; index++) {
        const LiveSlot *slot = live_table_step(old->slots, numbered, index);
        pass_slot(old, index, &released);
        if (slot->address != 0)
            live_table_move(live_table_find(table, numbered, slot->address), slot, numbered);
    }
}

// No more blocks reach past the last home than before, so the last slot is vacant again.
void live_table_grow(LiveTable *table) {
    const LiveTable old = *table;
    allocate(table,
             old.homes + (old.homes < HUGE_HOMES ? old.homes : old.homes / (old.numbered ? 5 : 4)));
    if (old.numbered)
        move_all(table, &old, true);
    else
        move_all(table, &old, false);
    free_slots(&old);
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

static void visit_slots(const LiveTable *table, size_t count, size_t *released,
                        CensusVisitor *visit, void *context) {
    for (size_t index = 0; index < count; index++) {
        const LiveSlot *slot = slot_at(table, index);
        pass_slot(table, index, released);
        if (slot->address != 0) {
            CensusBlock block = live_table_read(table, table->numbered, slot);
            visit(context, &block);
        }
    }
}

void live_table_visit(const LiveTable *table, CensusVisitor *visit, void *context) {
    visit_slots(table, table->homes + table->slack, NULL, visit, context);
}

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    FEW_SLOTS = 48
};

// Slots whose notes agree in all bits from `bits` up.
typedef struct {
    LiveSlot *slots;
    size_t count;
    unsigned bits;
} Run;

typedef ARRAY_OF(Run) Runs;

static void sort_few(LiveSlot *slots, size_t count) {
    for (size_t index = 1; index < count; index++) {
        LiveSlot moved = slots[index];
        size_t place = index;
        for (; place > 0 && slots[place - 1].note > moved.note; place--)
            slots[place] = slots[place - 1];
        slots[place] = moved;
    }
}

// A step of a radix sort in place.
static void split_run(const LiveTable *table, Run run, Runs *rest) {
    unsigned shift = run.bits - MIN_OF(run.bits, DIGIT_BITS);
    size_t next[DIGITS], ends[DIGITS] = {0}, moves = 0;
    for (size_t index = 0; index < run.count; index++)
        ends[(run.slots[index].note >> shift) % DIGITS]++;
    for (size_t digit = 0, start = 0; digit < DIGITS; start = ends[digit++]) {
        if (ends[digit] > 1 && shift > 0)
            ARRAY_PUSH(*rest, (Run){run.slots + start, ends[digit], shift});
        next[digit] = start;
        ends[digit] += start;
    }
    for (size_t digit = 0; digit < DIGITS; digit++) {
        while (next[digit] < ends[digit]) {
            LiveSlot moved = run.slots[next[digit]];
            size_t *place = &next[(moved.note >> shift) % DIGITS];
            run.slots[next[digit]] = run.slots[*place];
            run.slots[(*place)++] = moved;
            pass_slot(table, moves++, NULL);
        }
    }
}

// Moves the blocks to the first slots, in order.
static void sort(LiveTable *table) {
    size_t count = 0;
    uint64_t differing = 1;
    for (size_t index = 0; count < table->count; index++) {
        pass_slot(table, index, NULL);
        if (table->slots[index].address != 0) {
            table->slots[count++] = table->slots[index];
            differing |= table->slots[index].note ^ table->slots[0].note;
        }
    }
    Runs runs = {0};
    ARRAY_PUSH(runs, (Run){table->slots, count, 64 - (unsigned)__builtin_clzll(differing)});
    while (runs.count > 0) {
        Run run = runs.items[--runs.count];
        if (run.count <= FEW_SLOTS) {
            sort_few(run.slots, run.count);
        } else {
            split_run(table, run, &runs);
            ++*table->pulse;
        }
    }
    free(runs.items);
}

void live_table_drain(LiveTable *table, CensusVisitor *visit, void *context) {
    if (table->numbered)
        sort(table);
    visit_slots(table, table->numbered ? table->count : table->homes + table->slack, &(size_t){0},
                visit, context);
    live_table_free(table);
}
