// DWARF's encodings, for the few tables that are read without libdw. All are little-endian.
#pragma once

#include "symbols/bytes.h"

// A signed LEB128, in two's complement.
static inline uint64_t bytes_signed(Cursor *cursor) {
    size_t left = cursor_left(cursor);
    uint64_t value = cursor_varint(cursor);
    size_t bits = 7 * (left - cursor_left(cursor));
    return bits > 0 && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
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
