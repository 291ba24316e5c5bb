// A tape's writer reserves many megabytes that it hardly touches, and ASan takes ten times as long
// to mark them as an input takes otherwise. So such blocks are kept for the next input.
#include "base/memory.h"

#include <pthread.h>
#include <stdbool.h>

enum {
    LARGE = 1 << 20,
    MOST_KEPT = 32
};

typedef struct {
    void *block; // NULL in a vacant entry
    size_t size;
    bool in_use;
} Kept;

static Kept kept[MOST_KEPT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void *__real_memory_resize(void *items, size_t count, size_t item_size);
void __real_free(void *block);

static Kept *find(const void *block) {
    for (Kept *entry = kept; entry < kept + MOST_KEPT; entry++)
        if (entry->block == block)
            return entry;
    return NULL;
}

static void *take(size_t size) {
    Kept *entry = kept;
    while (entry < kept + MOST_KEPT && (entry->size != size || entry->in_use))
        entry++;
    if (entry == kept + MOST_KEPT && (entry = find(NULL)))
        *entry = (Kept){.block = __real_memory_resize(NULL, size, 1), .size = size};
    if (!entry)
        return __real_memory_resize(NULL, size, 1);
    entry->in_use = true;
    return entry->block;
}

void *__wrap_memory_resize(void *items, size_t count, size_t item_size) {
    size_t size;
    if (!items && (__builtin_mul_overflow(count, item_size, &size) || size < LARGE))
        return __real_memory_resize(NULL, count, item_size);
    pthread_mutex_lock(&lock);
    Kept *entry = items ? find(items) : NULL;
    if (entry)
        *entry = (Kept){0};
    items = items ? __real_memory_resize(items, count, item_size) : take(count * item_size);
    pthread_mutex_unlock(&lock);
    return items;
}

void __wrap_free(void *block) {
    pthread_mutex_lock(&lock);
    Kept *entry = block ? find(block) : NULL;
    if (entry)
        entry->in_use = false;
    pthread_mutex_unlock(&lock);
    if (!entry)
        __real_free(block);
}
