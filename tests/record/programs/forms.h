// Tries one way to allocate and one way to free. Each use has a `size` of its own, makes three
// blocks and frees two. It prints the size that the tape should show, and the two expressions.
#pragma once

#include "probe.h"

#define TRY_SIZED(recorded, alignment, allocate, release)                                          \
    do {                                                                                           \
        size_t size = 256 * (size_t)__LINE__;                                                      \
        for (int round = 0; round < 3; round++) {                                                  \
            void *block = use(allocate);                                                           \
            CHECK(block && (uintptr_t)block % (alignment) == 0);                                   \
            memset(block, 1, size);                                                                \
            if (round > 0)                                                                         \
                release;                                                                           \
        }                                                                                          \
        printf("%zu %s; %s\n", (size_t)(recorded), #allocate, #release);                           \
    } while (0)

#define TRY_ALIGNED(alignment, allocate, release) TRY_SIZED(size, alignment, allocate, release)
#define TRY(allocate, release) TRY_SIZED(size, 8, allocate, release)

// For the functions that work like posix_memalign.
#define THROUGH(function, alignment)                                                               \
    ({                                                                                             \
        void *result = NULL;                                                                       \
        CHECK(function(&result, alignment, size) == 0);                                            \
        result;                                                                                    \
    })
