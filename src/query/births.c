#include "query/births.h"

#include <string.h>

static size_t end_of_run(const Births *births, size_t run) {
    return run + 1 < births->runs.count ? births->runs.items[run + 1] : births->times.count;
}

static void drop_ended(Births *births) {
    size_t kept = 0;
    for (size_t run = 0, index = 0; run < births->runs.count; run++) {
        size_t end = end_of_run(births, run);
        births->runs.items[run] = kept;
        for (; index < end; index++) {
            births->numbers.items[kept] = births->numbers.items[index];
            births->times.items[kept] = births->times.items[index];
            kept += births->times.items[index] != TAPE_NEVER;
        }
    }
    births->numbers.count = births->times.count = kept;
    births->ended = 0;
}

static void keep_survivors(Births *births) {
    size_t count = births->times.count;
    ARRAY_RESERVE(births->numbers, count + births->recent.count);
    ARRAY_RESERVE(births->times, count + births->recent.count);
    for (size_t index = 0; index < births->recent.count; index++) {
        uint64_t block = births->first_block + index, time = births->recent.items[index];
        while (UNLIKELY(births->runs.count <= block / BIRTHS_RUN))
            ARRAY_PUSH(births->runs, count);
        births->numbers.items[count] = (uint8_t)(block % BIRTHS_RUN);
        births->times.items[count] = time;
        count += time != TAPE_NEVER;
    }
    births->numbers.count = births->times.count = count;
}

void births_begin_chunk(Births *births, const TapeOutline *outline) {
    if (births->ended > MAX_OF(births->times.count, births->runs.count) / 2)
        drop_ended(births);
    keep_survivors(births);
    births->first_block = outline->first_block;
    births->recent.count = (size_t)outline->block_count;
    ARRAY_RESERVE(births->recent, births->recent.count + 1);
    memset(births->recent.items, 0xff, births->recent.count * sizeof *births->recent.items);
}

uint64_t births_take_old(Births *births, uint64_t block) {
    size_t run = (size_t)(block / BIRTHS_RUN);
    if (run >= births->runs.count)
        return TAPE_NEVER;
    size_t start = births->runs.items[run];
    const uint8_t *found = memchr(births->numbers.items + start, (int)(block % BIRTHS_RUN),
                                  end_of_run(births, run) - start);
    if (!found)
        return TAPE_NEVER;
    uint64_t *place = &births->times.items[found - births->numbers.items], time = *place;
    *place = TAPE_NEVER;
    births->ended++;
    return time;
}

void births_free(Births *births) {
    free(births->recent.items);
    free(births->runs.items);
    free(births->numbers.items);
    free(births->times.items);
}
