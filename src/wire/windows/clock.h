// The steady clock that the agents and the collector share.
#pragma once

#include <stdint.h>
#include <windows.h>

static inline uint64_t wire_nanoseconds(void) {
    LARGE_INTEGER count, frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    uint64_t ticks = (uint64_t)count.QuadPart, second = (uint64_t)frequency.QuadPart;
    return ticks / second * 1000000000 + ticks % second * 1000000000 / second;
}
