// Allocation that does not return failure, and growable arrays. Not for the agent.
#pragma once

#include "base/compiler.h"

#include <stddef.h>
#include <stdlib.h>

// Sets what happens when memory runs out, and returns the last handler or NULL. If there is none,
// or it returns, the process aborts.
typedef void MemoryHandler(void);
MemoryHandler *memory_on_exhaustion(MemoryHandler *handler);
_Noreturn void memory_exhausted(void);

// Sets a function that is shown each new block of some megabytes. Call it before threads start.
void memory_on_large_block(void (*handler)(void *block));

// Returns `count` zeroed items. Release all results of this module with free().
void *memory_zeroed(size_t count, size_t item_size) __attribute__((returns_nonnull));
void *memory_resize(void *items, size_t count, size_t item_size) __attribute__((returns_nonnull));
char *memory_copy_text(const char *text) __attribute__((returns_nonnull));
char *memory_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

// Returns `items` with room for at least `needed`, and updates `capacity`.
void *memory_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
    __attribute__((returns_nonnull));

// A growable array; zero is empty. Growth moves the items.
#define ARRAY_OF(Type)                                                                             \
    struct {                                                                                       \
        Type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }

#define ARRAY_RESERVE(array, needed)                                                               \
    ((needed) > (array).capacity                                                                   \
         ? (void)((array).items = memory_grow((array).items, &(array).capacity, (needed),          \
                                              sizeof(__typeof__(*(array).items))))                 \
         : (void)0)

#define ARRAY_PUSH(array, ...)                                                                     \
    do {                                                                                           \
        ARRAY_RESERVE(array, (array).count + 1);                                                   \
        (array).items[(array).count] = (__VA_ARGS__);                                              \
        (array).count++;                                                                           \
    } while (0)
