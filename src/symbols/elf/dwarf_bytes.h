// DWARF's encodings, for the few tables that are read without libdw. All are little-endian.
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

// A signed LEB128, in two's complement.
static inline uint64_t bytes_signed(Cursor *cursor) {
    size_t left = cursor_left(cursor);
    uint64_t value = cursor_varint(cursor);
    size_t bits = 7 * (left - cursor_left(cursor));
    return bits > 0 && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

// A string that ends in a NUL; "" on failure.
static inline const char *bytes_text(Cursor *cursor) {
    const char *text = (const char *)cursor->next;
    size_t left = cursor_left(cursor);
    return cursor_take(cursor, left ? strnlen(text, left) + 1 : 1).failed ? "" : text;
}

// The length that starts a unit or a table. It also tells whether offsets take four bytes or eight.
static inline uint64_t bytes_length(Cursor *cursor, uint8_t *offset_size) {
    uint64_t length = bytes_fixed(cursor, 4);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return length == UINT32_MAX ? bytes_fixed(cursor, 8) : length;
}

// The addresses at which a module has code. The linker leaves the descriptions of functions that
// it discarded in place, with addresses at or near 0 or -1, where they would overlap real ones.
typedef struct {
    uint64_t low, high;
} CodeSpan;

static inline bool code_span_holds(CodeSpan code, uint64_t address) {
    return address >= code.low && address < code.high;
}
