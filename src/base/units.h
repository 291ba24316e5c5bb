// Sizes, times and counts, as users write and read them.
#pragma once

#include "base/error.h"

#include <stdint.h>

// Parses `512`, `4K`, `1.5MiB` or `2gb`. Every unit is a power of 1024.
bool units_parse_size(const char *text, uint64_t *bytes, Error *error);
// Parses `40us`, `250ms`, `1.5s`, `10m`, `2h` or `14d`. Only zero may go without a unit.
bool units_parse_time(const char *text, uint64_t *microseconds, Error *error);
// Parses decimal digits alone, and checks the range. A number too large for 64 bits is UINT64_MAX.
bool units_parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *count);

// Returned by value, so that `units_size(n).text` can be an argument of printf.
typedef struct {
    char text[32];
} UnitsText;

UnitsText units_size(uint64_t bytes);        // 512 B, 1.50 MiB, 12.3 GiB
UnitsText units_time(uint64_t microseconds); // 40 us, 250 ms, 1.50 s, 10m 05s, 2h 10m, 14d 03h
UnitsText units_nanoseconds(uint64_t nanoseconds); // 250 ns, 1.25 us, and then the same
UnitsText units_count(uint64_t count);             // 1,234,567
