// Chooses the blocks to record under --sample, and knows them again when they are freed.
//
// Points fall on each thread's stream of requested bytes at exponential distances, and a block is
// chosen if one falls in it. So its chance is 1 - exp(-size / interval), whatever came before.
#pragma once

#include "agent/thread.h"

enum {
    SAMPLER_BUCKETS = 1 << 16
};

// For each bucket of addresses: which of its slots hold a chosen block. Mostly zero.
extern _Atomic uint8_t sampler_marks[SAMPLER_BUCKETS];

bool sampler_choose_slowly(uintptr_t block, size_t size);
bool sampler_forget_slowly(uintptr_t block);
void sampler_remember(uintptr_t block);

// Neighbours share a cache line, and blocks of any alignment are spread out.
static ALWAYS_INLINE size_t sampler_bucket(uintptr_t block) {
    return (block >> 4 ^ block >> 17) % SAMPLER_BUCKETS;
}

// Counts the bytes and returns true, unless the block may be chosen.
static ALWAYS_INLINE bool sampler_passes(size_t size) {
    ThreadLocal *local = &thread_local_state;
    uint64_t bytes = size + (size == 0);
    if (UNLIKELY(bytes >= local->bytes_to_sample ||
                 local->sampler_epoch !=
                     atomic_load_explicit(&session_process.epoch, memory_order_relaxed)))
        return false;
    local->bytes_to_sample -= bytes;
    return true;
}

static ALWAYS_INLINE bool sampler_choose(uintptr_t block, size_t size) {
    return !sampler_passes(size) && sampler_choose_slowly(block, size);
}

static ALWAYS_INLINE bool sampler_may_know(uintptr_t block) {
    return atomic_load_explicit(&sampler_marks[sampler_bucket(block)], memory_order_relaxed) != 0;
}

// True for every chosen block, and for others only where a bucket has overflowed.
static ALWAYS_INLINE bool sampler_forget(uintptr_t block) {
    return UNLIKELY(sampler_may_know(block)) && sampler_forget_slowly(block);
}
