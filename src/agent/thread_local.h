// The little that each thread keeps for itself.
#pragma once

#include <stdint.h>

typedef struct {
    struct AgentThread *thread;
    const struct CallTarget *inside; // see agent/calls.h
    uintptr_t inner_block;           // the last that was counted while `inside` another call
    uint32_t epoch;                  // `thread` is ready while this is the process's
    uint32_t process;                // the key that `thread` records under
    uint32_t generation;             // of the recording that gave out that key
    uint32_t sampler_epoch;          // in which `bytes_to_sample` was drawn
    uint64_t bytes_to_sample;
} ThreadLocal;

#define THREAD_LOCAL_AT_FIRST                                                                      \
    { .epoch = UINT32_MAX, .sampler_epoch = UINT32_MAX }
