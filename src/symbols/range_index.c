#include "symbols/range_index.h"

#include "base/sorted.h"

void range_index_add(RangeIndex *index, uint64_t low, uint64_t high, uint64_t value) {
    if (low >= high)
        return;
    ARRAY_PUSH(index->ranges, (Range){low, high, high, value});
    index->sorted = false;
}

static void distribute(const Range *from, Range *to, size_t count, unsigned shift) {
    size_t places[257] = {0};
    for (size_t at = 0; at < count; at++)
        places[((from[at].low >> shift) & 0xff) + 1]++;
    for (size_t digit = 1; digit < 256; digit++)
        places[digit] += places[digit - 1];
    for (size_t at = 0; at < count; at++)
        to[places[(from[at].low >> shift) & 0xff]++] = from[at];
}

// A radix sort: it is stable, and addresses within one module differ in only three or four bytes.
static void sort(RangeIndex *index) {
    size_t count = index->ranges.count;
    Range *ranges = index->ranges.items, *spare = memory_resize(NULL, count, sizeof *spare);
    uint64_t varying = 0;
    for (size_t at = 0; at < count; at++)
        varying |= ranges[at].low ^ ranges[0].low;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (((varying >> shift) & 0xff) == 0)
            continue;
        Range *sorted = spare;
        distribute(ranges, sorted, count, shift);
        spare = ranges;
        ranges = sorted;
    }
    free(spare);
    uint64_t reach = 0;
    for (size_t at = 0; at < count; at++)
        ranges[at].reach = reach = MAX_OF(reach, ranges[at].high);
    index->ranges.items = ranges;
    index->ranges.capacity = count;
    index->sorted = true;
}

static size_t count_up_to(RangeIndex *index, uint64_t address) {
    if (!index->sorted)
        sort(index);
    return SORTED_COUNT_UP_TO(index->ranges, low, address);
}

const Range *range_index_last_up_to(RangeIndex *index, uint64_t address) {
    size_t after = count_up_to(index, address);
    return after ? range_index_find(index, index->ranges.items[after - 1].low) : NULL;
}

const Range *range_index_find(RangeIndex *index, uint64_t address) {
    size_t after = count_up_to(index, address);
    const Range *ranges = index->ranges.items, *found = NULL;
    for (; after > 0 && ranges[after - 1].reach > address; after--) {
        const Range *range = &ranges[after - 1];
        if (found && range->low != found->low)
            break;
        if (range->high > address)
            found = range;
    }
    return found;
}

const Range *range_index_next(const RangeIndex *index, const Range *found, uint64_t address) {
    const Range *end = index->ranges.items + index->ranges.count;
    for (const Range *range = found + 1; range < end && range->low == found->low; range++)
        if (range->high > address)
            return range;
    return NULL;
}

void range_index_free(RangeIndex *index) {
    free(index->ranges.items);
    *index = (RangeIndex){0};
}
