// A malloc that is nobody's but this program's.
#include "probe.h"

static _Alignas(16) char pool[1 << 20];
static size_t used;

SITE void *malloc(size_t size) {
    used += size + 16 - size % 16;
    return pool + sizeof pool - used;
}

SITE void *calloc(size_t count, size_t size) {
    return malloc(count * size);
}

SITE void free(void *block) {}
