// The live blocks of a file that is being converted, in queues of those that its frees cannot tell
// apart. A queue is a number, and zero is an empty one. Zero is an empty LiveBlocks too.
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t block, size;
    uint32_t stack;
    uint32_t next; // in a ring, whose last entry stands for the queue
} LiveEntry;

typedef struct {
    ARRAY_OF(LiveEntry) entries;
    uint32_t vacant;
} LiveBlocks;

// With `first`, the block is the next to be taken; otherwise the last.
static inline void live_blocks_add(LiveBlocks *live, uint32_t *queue, LiveEntry entry, bool first) {
    uint32_t number = live->vacant;
    if (number != 0) {
        live->vacant = live->entries.items[number - 1].next;
    } else {
        if (live->entries.count == UINT32_MAX)
            memory_exhausted();
        ARRAY_PUSH(live->entries, entry);
        number = (uint32_t)live->entries.count;
    }
    entry.next = *queue ? live->entries.items[*queue - 1].next : number;
    live->entries.items[number - 1] = entry;
    if (*queue)
        live->entries.items[*queue - 1].next = number;
    if (!*queue || !first)
        *queue = number;
}

// The queue must not be empty.
static inline LiveEntry live_blocks_take(LiveBlocks *live, uint32_t *queue) {
    LiveEntry *last = &live->entries.items[*queue - 1];
    uint32_t number = last->next;
    LiveEntry entry = live->entries.items[number - 1];
    last->next = entry.next;
    if (number == *queue)
        *queue = 0;
    live->entries.items[number - 1].next = live->vacant;
    live->vacant = number;
    return entry;
}
