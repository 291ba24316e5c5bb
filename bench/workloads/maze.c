// Allocates through many call paths: maze STACKS ALLOCATIONS LIVE_BLOCKS.
//
// Each path takes one of four functions in each of eleven floors. The first STACKS allocations take
// every path once, and the rest take them at random. One path in 16 leaks its first block.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef void *Room(uint32_t path, size_t size);

// The volatile result keeps each call from becoming a jump.
#define ROOM(floor, door, call)                                                                    \
    static __attribute__((noipa)) void *room_##floor##_##door(uint32_t path, size_t size) {        \
        (void)path;                                                                                \
        void *volatile block = (call);                                                             \
        return block;                                                                              \
    }

#define FLOOR(floor, call)                                                                         \
    ROOM(floor, a, call)                                                                           \
    ROOM(floor, b, call)                                                                           \
    ROOM(floor, c, call)                                                                           \
    ROOM(floor, d, call)                                                                           \
    static Room *const floor_##floor[] = {room_##floor##_a, room_##floor##_b, room_##floor##_c,    \
                                          room_##floor##_d};

#define FLOOR_ABOVE(floor, below) FLOOR(floor, floor_##below[path % 4](path / 4, size))

FLOOR(0, malloc(size))
FLOOR_ABOVE(1, 0)
FLOOR_ABOVE(2, 1)
FLOOR_ABOVE(3, 2)
FLOOR_ABOVE(4, 3)
FLOOR_ABOVE(5, 4)
FLOOR_ABOVE(6, 5)
FLOOR_ABOVE(7, 6)
FLOOR_ABOVE(8, 7)
FLOOR_ABOVE(9, 8)
FLOOR_ABOVE(10, 9)

enum {
    MOST_STACKS = 1 << 22
};

int main(int argc, char **argv) {
    uint64_t stacks = argc == 4 ? strtoull(argv[1], NULL, 10) : 0;
    if (stacks < 1 || stacks > MOST_STACKS) {
        fputs("usage: maze STACKS ALLOCATIONS LIVE_BLOCKS\n", stderr);
        return 2;
    }
    uint64_t count = strtoull(argv[2], NULL, 10), slots = strtoull(argv[3], NULL, 10) + 1;
    void **table = calloc(slots, sizeof *table);
    uint64_t state = 0x9e3779b97f4a7c15U;
    for (uint64_t done = 0; table && done < count; done++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        uint64_t number = done < stacks ? done : (state >> 8) % stacks;
        uint32_t path = (uint32_t)(number * 2654435761U % MOST_STACKS);
        void *block = floor_10[path % 4](path / 4, (size_t)(16 + number % 31 * 8) << path % 3);
        if (done < stacks && done % 16 == 0)
            continue;
        void **slot = &table[(state >> 32) * slots >> 32];
        free(*slot);
        *slot = block;
    }
    for (uint64_t index = 0; table && index < slots; index++)
        free(table[index]);
    free(table);
    return 0;
}
