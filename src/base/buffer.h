// Bytes being written (Buffer) and bytes being read (Cursor), with variable-length integers.
//
// A varint holds seven bits in each byte, lowest first; the top bit says that more follow:
//
//     300 = | 1 0101100 | 0 0000010 |
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    VARINT_MAX_BYTES = 10
};

// Zero is an empty buffer.
typedef struct {
    uint8_t *bytes;
    size_t size, capacity;
} Buffer;

// Makes room for `extra` more bytes, and returns where they start.
uint8_t *buffer_reserve(Buffer *buffer, size_t extra);
void buffer_put(Buffer *buffer, const void *bytes, size_t size);
// Writes the characters alone: no length, and no NUL.
void buffer_append(Buffer *buffer, const char *text);
void buffer_put_varint(Buffer *buffer, uint64_t value);
// Writes a varint length and then the bytes.
void buffer_put_sized(Buffer *buffer, const void *bytes, size_t size);
void buffer_put_text(Buffer *buffer, const char *text);
void buffer_free(Buffer *buffer);

// Writes at most VARINT_MAX_BYTES at `out`, and returns the end.
static inline uint8_t *varint_write(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

// The same without a branch on the usual lengths, for values that a processor cannot predict. It
// may overwrite 4 bytes for a shorter value.
static inline uint8_t *varint_write_evenly(uint8_t *out, uint64_t value) {
    if (__builtin_expect(value >= 1 << 28, 0))
        return varint_write(out, value);
        // The length by the highest bit, and by the length the marks of all bytes but the last.
#define SEVEN_OF(entry) entry, entry, entry, entry, entry, entry, entry
    static const uint8_t lengths[] = {SEVEN_OF(1), SEVEN_OF(2), SEVEN_OF(3), SEVEN_OF(4)};
    static const uint32_t marks[] = {0, 0, 0x80, 0x8080, 0x808080};
#undef SEVEN_OF
    size_t length = lengths[63 ^ (size_t)__builtin_clzll(value | 1)];
    uint32_t bits = (uint32_t)value;
    bits += (bits & ~0x3fffU) * 3;
    bits += (bits & 0x3f803f80) + marks[length];
    __builtin_memcpy(out, &bits, sizeof bits);
    return out + length;
}

// Maps differences 0, -1, 1, -2... to 0, 1, 2, 3..., so that small ones make short varints.
static inline uint64_t zigzag_encode(uint64_t difference) {
    return (difference << 1) ^ (0 - (difference >> 63));
}

static inline uint64_t zigzag_decode(uint64_t code) {
    return (code >> 1) ^ (0 - (code & 1));
}

// A read past the end yields zeros and sets `failed`, so a parser may check once, at its end.
typedef struct {
    const uint8_t *next, *end;
    bool failed;
} Cursor;

static inline Cursor cursor_over(const void *bytes, size_t size) {
    const uint8_t *start = bytes;
    return (Cursor){start, size ? start + size : start, false};
}

static inline size_t cursor_left(const Cursor *cursor) {
    return (size_t)(cursor->end - cursor->next);
}

static ALWAYS_INLINE uint64_t cursor_varint(Cursor *cursor) {
    if (LIKELY(cursor_left(cursor) >= sizeof(uint32_t))) {
        // Lengths of up to four bytes, without a branch on which it is.
        const uint8_t *next = cursor->next;
        uint32_t word = next[0] | next[1] << 8 | next[2] << 16 | (uint32_t)next[3] << 24;
        uint32_t ends = ~word & 0x80808080U;
        if (LIKELY(ends != 0)) {
            cursor->next += __builtin_ctz(ends) / 8 + 1;
            word &= ends ^ (ends - 1);
            return (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000) |
                   (word >> 3 & 0xfe00000);
        }
    }
    uint64_t value = 0;
    for (unsigned shift = 0; LIKELY(cursor->next < cursor->end) && shift < 64; shift += 7) {
        uint8_t byte = *cursor->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

// Takes the next `size` bytes as a cursor of their own.
Cursor cursor_take(Cursor *cursor, uint64_t size);
// Takes what buffer_put_sized or buffer_put_text wrote.
Cursor cursor_sized(Cursor *cursor);
