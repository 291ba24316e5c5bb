// Binary search in an array that is in order of a 64-bit member.
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline size_t sorted_count_up_to(const void *items, size_t count, size_t item_size,
                                        size_t member_offset, uint64_t key) {
    size_t after = 0;
    for (size_t end = count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size + member_offset) <= key)
            after = middle + 1;
        else
            end = middle;
    }
    return after;
}

// How many items of an ARRAY_OF have `member` at most `key`. It must be a uint64_t to compile.
#define SORTED_COUNT_UP_TO(array, member, key)                                                     \
    _Generic((array).items->member, uint64_t                                                       \
             : sorted_count_up_to)((array).items, (array).count, sizeof *(array).items,            \
                                   offsetof(__typeof__(*(array).items), member), key)
