// Keeps one copy of each distinct string, and numbers them from 1. Zero is an empty pool.
#pragma once

#include "base/map.h"
#include "base/memory.h"

typedef struct {
    ARRAY_OF(char *) texts;
    Map by_hash;
} StringPool;

// Returns the number of these bytes, adding them if they are new. A NUL ends them early.
uint32_t string_pool_add(StringPool *pool, const char *text, size_t length);
// Returns 0 if the pool does not have it.
uint32_t string_pool_find(const StringPool *pool, const char *text);

// The text stays valid, at the same address, until the pool is freed. Number 0 gives NULL.
static inline const char *string_pool_text(const StringPool *pool, uint32_t number) {
    return number ? pool->texts.items[number - 1] : NULL;
}

// Returns the pool's own copy of `text`, so that equal strings have equal addresses.
const char *string_pool_keep(StringPool *pool, const char *text);
void string_pool_free(StringPool *pool);
