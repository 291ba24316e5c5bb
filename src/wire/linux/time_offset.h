// A time namespace shifts CLOCK_MONOTONIC. Each side takes its own shift off, so that both agree.
#pragma once

#include <stdint.h>

// Nanoseconds, in two's complement; 0 outside such a namespace. Allocates nothing.
uint64_t time_offset_read(void);
