#include "base/string_pool.h"

#include <string.h>

static uint64_t hash_of(const char *text, size_t length) {
    uint64_t hash = length;
    for (size_t done = 0; done < length; done += 8) {
        uint64_t word = 0;
        memcpy(&word, text + done, MIN_OF(length - done, sizeof word));
        hash = (hash ^ word) * 0xff51afd7ed558ccdU;
        hash ^= hash >> 32;
    }
    return hash;
}

// Leaves `key` at the text's, or at a vacant one. Two texts with one hash take neighbouring keys.
static uint32_t search(const StringPool *pool, const char *text, size_t length, uint64_t *key) {
    *key = hash_of(text, length);
    for (uint32_t number; (number = map_get(&pool->by_hash, *key)) != 0; ++*key) {
        const char *known = string_pool_text(pool, number);
        if (strncmp(known, text, length) == 0 && known[length] == '\0')
            return number;
    }
    return 0;
}

uint32_t string_pool_find(const StringPool *pool, const char *text) {
    uint64_t key;
    return search(pool, text, strlen(text), &key);
}

uint32_t string_pool_add(StringPool *pool, const char *text, size_t length) {
    if (length == 0)
        text = "";
    length = strnlen(text, length);
    uint64_t key;
    uint32_t known = search(pool, text, length, &key);
    if (known != 0)
        return known;
    char *copy = memory_zeroed(length + 1, 1);
    memcpy(copy, text, length);
    ARRAY_PUSH(pool->texts, copy);
    map_set(&pool->by_hash, key, (uint32_t)pool->texts.count);
    return (uint32_t)pool->texts.count;
}

const char *string_pool_keep(StringPool *pool, const char *text) {
    return string_pool_text(pool, string_pool_add(pool, text, strlen(text)));
}

void string_pool_free(StringPool *pool) {
    for (size_t index = 0; index < pool->texts.count; index++)
        free(pool->texts.items[index]);
    free(pool->texts.items);
    map_free(&pool->by_hash);
    *pool = (StringPool){0};
}
