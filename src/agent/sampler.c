#include "agent/sampler.h"

enum {
    SLOTS = 7,
    OVERFLOWED = 1 << SLOTS, // for good: the collector then sorts out the bucket's frees
    FRACTION_BITS = 24
};

_Atomic uint8_t sampler_marks[SAMPLER_BUCKETS];
// By slot first, so that few samples touch few pages.
static _Atomic uintptr_t chosen[SLOTS][SAMPLER_BUCKETS];
static _Atomic uint64_t draws;

// SplitMix64. The stamp keeps forked children apart.
static uint64_t random_word(void) {
    uint64_t word = (draws += 0x9e3779b97f4a7c15U) + session_stamp(0);
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9U;
    word = (word ^ word >> 27) * 0x94d049bb133111ebU;
    return word ^ word >> 31;
}

// -log2(word / 2^64). In integers, which leave the program's floating-point flags alone.
static uint64_t negative_logarithm(uint64_t word) {
    unsigned zeros = (unsigned)__builtin_clzll(word | 1);
    uint64_t mantissa = (word | 1) << zeros >> 32, fraction = 0;
    for (int bit = 0; bit < FRACTION_BITS; bit++) {
        mantissa = mantissa * mantissa >> 31;
        uint64_t carry = mantissa >> 32;
        fraction = fraction << 1 | carry;
        mantissa >>= carry;
    }
    return ((uint64_t)(zeros + 1) << FRACTION_BITS) - fraction;
}

// The number of the byte, from 1, in which the next point falls.
static uint64_t draw_distance(void) {
    const uint64_t ln2 = 11629080; // with FRACTION_BITS
    uint64_t interval = session.sample_interval;
    if (interval == WIRE_NO_HEAP)
        return UINT64_MAX;
    uint64_t exponential = negative_logarithm(random_word()) * ln2 >> FRACTION_BITS;
    return (exponential * interval >> FRACTION_BITS) + 1;
}

bool sampler_choose_slowly(uintptr_t block, size_t size) {
    ThreadLocal *local = &thread_local_state;
    // A new thread, a forked child or a new recording draws afresh, which biases nothing.
    if (local->sampler_epoch != session_process.epoch) {
        AgentThread *thread = thread_enter();
        if (!thread)
            return false;
        thread_leave(thread);
        local->sampler_epoch = local->epoch;
        local->bytes_to_sample = draw_distance();
    }
    uint64_t bytes = size + (size == 0);
    if (bytes < local->bytes_to_sample) {
        local->bytes_to_sample -= bytes;
        return false;
    }
    local->bytes_to_sample = draw_distance();
    if (session.sample_interval == WIRE_NO_HEAP)
        return false;
    sampler_remember(block);
    return true;
}

void sampler_remember(uintptr_t block) {
    size_t bucket = sampler_bucket(block);
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        if (!(atomic_fetch_or(&sampler_marks[bucket], 1U << slot) & 1U << slot)) {
            chosen[slot][bucket] = block;
            return;
        }
    }
    sampler_marks[bucket] |= OVERFLOWED;
}

bool sampler_forget_slowly(uintptr_t block) {
    size_t bucket = sampler_bucket(block);
    unsigned marks = sampler_marks[bucket];
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        if ((marks & 1U << slot) && chosen[slot][bucket] == block) {
            chosen[slot][bucket] = 0;
            sampler_marks[bucket] &= (uint8_t) ~(1U << slot);
            return true;
        }
    }
    return (marks & OVERFLOWED) != 0;
}
