// A small 64-bit process: one module with code and unwind tables, and a stack.
#pragma once

#include "base_support.h"

enum {
    IMAGE_BASE = 0x400000,
    IMAGE_SIZE = 0x800,
    STACK_BASE = 0x20000,
    STACK_SIZE = 0x200,
    // In the image.
    TABLE = 0x200,
    INFOS = 0x300,
    OUTER = 0x400,
    INNER = 0x440,
    COLD = 0x480,
    TRAP = 0x4c0,
    LEAF = 0x500,
    // On the stack.
    OUTER_SP = STACK_BASE + 0x100,
    OUTER_BP = 0x1111,
    OUTER_BX = 0x2222,
    RETURN_TO_OUTER = IMAGE_BASE + OUTER + 9
};

typedef struct {
    uint8_t image[IMAGE_SIZE], stack[STACK_SIZE];
} World;

#define PUT(bytes, at, Type, ...)                                                                  \
    memcpy((bytes) + (at), (Type[]){__VA_ARGS__}, sizeof((Type[]){__VA_ARGS__}))

static inline void world_put_word(World *world, uint64_t address, uint64_t word) {
    PUT(world->stack, address - STACK_BASE, uint64_t, word);
}

// OUTER has called INNER, which has saved bp and bx.
static inline void world_make(World *world) {
    *world = (World){0};
    uint8_t *image = world->image;
    PUT(image, 0x3c, uint32_t, 0x40, 0x4550);
    PUT(image, 0x58, uint16_t, 0x20b);
    PUT(image, 0x90, uint32_t, IMAGE_SIZE);
    PUT(image, 0xc4, uint32_t, 16, 0, 0, 0, 0, 0, 0, TABLE, 4 * 12);
    PUT(image, TABLE, uint32_t, OUTER, OUTER + 16, INFOS, INNER, INNER + 26, INFOS + 16, COLD,
        COLD + 16, INFOS + 32, TRAP, TRAP + 16, INFOS + 64);
    // clang-format off
    PUT(image, OUTER, uint8_t, 0x48, 0x83, 0xec, 0x28, 0xe8, 0x37, 0, 0, 0, 0x90);
    PUT(image, INFOS, uint8_t, 1, 4, 1, 0, 4, 0x42);
    PUT(image, INNER, uint8_t,
        0x55,                         //  0 push rbp
        0x53,                         //  1 push rbx
        0x48, 0x83, 0xec, 0x28,       //  2 sub rsp, 40
        0x48, 0x8d, 0x6c, 0x24, 0x20, //  6 lea rbp, [rsp + 32]
        0xe8, 0xb0, 0, 0, 0,          // 11 call LEAF
        0xeb, 0x2e,                   // 16 jmp COLD
        0x48, 0x8d, 0x65, 0x08,       // 18 lea rsp, [rbp + 8]
        0x5b,                         // 22 pop rbx
        0x5d,                         // 23 pop rbp
        0xeb, 0x00);                  // 24 jmp to the `ret` after it, as a tail call
    // clang-format on
    PUT(image, INNER + 26, uint8_t, 0xc3);
    PUT(image, INFOS + 16, uint8_t, 1, 11, 4, 0x25, 11, 0x03, 6, 0x42, 2, 0x30, 1, 0x50);
    PUT(image, COLD, uint8_t, 0x90, 0xeb, 0xcf);
    PUT(image, INFOS + 32, uint32_t, 0x25000021, INNER, INNER + 26, INFOS + 16); // chained
    PUT(image, TRAP, uint8_t, 0x90, 0x90);
    PUT(image, INFOS + 64, uint8_t, 1, 0, 1, 0, 0, 0x0a); // a machine frame
    PUT(image, LEAF, uint8_t, 0x90, 0xc3);
    world_put_word(world, OUTER_SP - 8, RETURN_TO_OUTER);
    world_put_word(world, OUTER_SP - 16, OUTER_BP);
    world_put_word(world, OUTER_SP - 24, OUTER_BX);
    world_put_word(world, OUTER_SP - 72, IMAGE_BASE + INNER + 16);
}

static inline void world_damage(uint8_t *bytes, size_t size, uint64_t *seed) {
    static const uint32_t edges[] = {0, 1, 0x7fffffff, 0xfffffff0, 0xffffffff, IMAGE_BASE + INNER};
    size_t at = random_next(seed) % (size - 4);
    if (random_next(seed) % 2)
        bytes[at] = (uint8_t)random_next(seed);
    else
        memcpy(bytes + at / 4 * 4, &edges[random_next(seed) % COUNT_OF(edges)], 4);
}
