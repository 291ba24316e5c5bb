// Predicts addresses, in the same way for the writer and the reader. Allocators mostly return a
// block of the same size that was freed a moment ago, or the space after their last new block.
//
//     | 0..7 |                       the nth most recently freed block of this class and thread
//     | 8 | address |                not a multiple of 8 away
//     | 9 + zigzag(distance / 8) |   from the end of the thread's last block that was not recent
#pragma once

#include "base/buffer.h"

enum {
    ADDRESS_LANES = 16,
    ADDRESS_CLASSES = 128,
    ADDRESS_KEPT = 64, // in each class; the older ones come into reach as others are taken
    ADDRESS_DEPTH = 8,
    ADDRESS_ABSOLUTE = ADDRESS_DEPTH,
    ADDRESS_RELATIVE
};

typedef struct {
    uint64_t freed[ADDRESS_KEPT];
    unsigned top;
} AddressClass;

// Zero at the start of each chunk.
typedef struct {
    struct {
        uint64_t frontier;
        AddressClass classes[ADDRESS_CLASSES];
    } lanes[ADDRESS_LANES];
} AddressModel;

// Follows the size classes of glibc up to 1.5 KiB, and powers of two from there.
static inline AddressClass *address_class(AddressModel *model, uint32_t actor, uint64_t size) {
    unsigned index = size <= 1528 ? (unsigned)(MAX_OF(size, 9) + 7) / 16
                                  : (unsigned)(149 - __builtin_clzll(size));
    return &model->lanes[actor % ADDRESS_LANES].classes[MIN_OF(index, ADDRESS_CLASSES - 1)];
}

static inline uint64_t *address_recent(AddressClass *recent, unsigned depth) {
    return &recent->freed[(recent->top - depth) % ADDRESS_KEPT];
}

static inline uint64_t address_take(AddressClass *recent, unsigned depth) {
    uint64_t address = *address_recent(recent, depth);
    for (; depth > 0; depth--)
        *address_recent(recent, depth) = *address_recent(recent, depth - 1);
    *address_recent(recent, 0) = 0;
    recent->top--;
    return address;
}

static inline void address_note_free(AddressModel *model, uint32_t actor, uint64_t address,
                                     uint64_t size) {
    AddressClass *recent = address_class(model, actor, size);
    recent->top++;
    *address_recent(recent, 0) = address;
}

static inline uint64_t address_after(uint64_t address, uint64_t size) {
    return address + ((MAX_OF(size, 9) + 23) & ~(uint64_t)15);
}

// Writes at most 1 + VARINT_MAX_BYTES at `out`, and returns the end.
static inline uint8_t *address_write(AddressModel *model, uint32_t actor, uint64_t address,
                                     uint64_t size, uint8_t *out) {
    AddressClass *recent = address_class(model, actor, size);
#pragma GCC unroll 8
    for (unsigned depth = 0; depth < ADDRESS_DEPTH; depth++) {
        if (*address_recent(recent, depth) == address) {
            address_take(recent, depth);
            *out = (uint8_t)depth;
            return out + 1;
        }
    }
    uint64_t *frontier = &model->lanes[actor % ADDRESS_LANES].frontier;
    int64_t distance = (int64_t)(address - *frontier);
    *frontier = address_after(address, size);
    if (distance % 8 == 0)
        return varint_write_evenly(out, ADDRESS_RELATIVE + zigzag_encode((uint64_t)(distance / 8)));
    *out = ADDRESS_ABSOLUTE;
    return varint_write(out + 1, address);
}

static inline uint64_t address_read(AddressModel *model, uint32_t actor, uint64_t size,
                                    Cursor *input) {
    uint64_t code = cursor_varint(input);
    if (code < ADDRESS_DEPTH)
        return address_take(address_class(model, actor, size), (unsigned)code);
    uint64_t *frontier = &model->lanes[actor % ADDRESS_LANES].frontier;
    uint64_t address = code == ADDRESS_ABSOLUTE
                           ? cursor_varint(input)
                           : *frontier + zigzag_decode(code - ADDRESS_RELATIVE) * 8;
    *frontier = address_after(address, size);
    return address;
}
