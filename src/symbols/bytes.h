// The little-endian fields of executables and debug files.
#pragma once

#include "base/buffer.h"

#include <string.h>

// An unsigned integer of `size` bytes, at most eight.
static inline uint64_t bytes_fixed(Cursor *cursor, size_t size) {
    if (size > sizeof(uint64_t) || size > cursor_left(cursor)) {
        cursor->failed = true;
        cursor->next = cursor->end;
        return 0;
    }
    uint64_t value = 0;
    for (size_t index = 0; index < size; index++)
        value |= (uint64_t)*cursor->next++ << (8 * index);
    return value;
}

static inline uint16_t bytes_16(Cursor *cursor) {
    return (uint16_t)bytes_fixed(cursor, 2);
}

static inline uint32_t bytes_32(Cursor *cursor) {
    return (uint32_t)bytes_fixed(cursor, 4);
}

// A string that ends in a NUL; "" on failure.
static inline const char *bytes_text(Cursor *cursor) {
    const char *text = (const char *)cursor->next;
    size_t left = cursor_left(cursor);
    return cursor_take(cursor, left ? strnlen(text, left) + 1 : 1).failed ? "" : text;
}

// What follows `offset` bytes; a failed cursor if there are fewer.
static inline Cursor bytes_after(Cursor cursor, uint64_t offset) {
    cursor_take(&cursor, offset);
    return cursor;
}

// The field at `offset`, or 0 if it lies outside.
static inline uint16_t bytes_16_at(Cursor cursor, uint64_t offset) {
    cursor_take(&cursor, offset);
    return bytes_16(&cursor);
}

static inline uint32_t bytes_32_at(Cursor cursor, uint64_t offset) {
    cursor_take(&cursor, offset);
    return bytes_32(&cursor);
}

static inline const char *bytes_text_at(Cursor cursor, uint64_t offset) {
    cursor_take(&cursor, offset);
    return bytes_text(&cursor);
}

static inline Cursor bytes_of(const Buffer *buffer) {
    return cursor_over(buffer->bytes, buffer->size);
}

// In a table of records that are sorted by their first four bytes, how many start with at most
// `key`.
static inline size_t bytes_count_up_to(Cursor table, size_t record_size, uint32_t key) {
    size_t after = 0;
    for (size_t end = cursor_left(&table) / record_size; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (bytes_32_at(table, middle * record_size) <= key)
            after = middle + 1;
        else
            end = middle;
    }
    return after;
}
