// The numbered files beside a recording's output: STEM.0001.tape and so on.
// None is ever overwritten, and each gets its name only once it is whole.
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdint.h>

typedef struct {
    char *stem;    // absolute
    uint64_t last; // number; 0 until the folder has been looked at
    uint64_t keep; // 0 for all
    ARRAY_OF(char *) kept;
    char *draft;
} Series;

// Beside a pipe or a device there is no room, so the files then go to the current folder.
void series_init(Series *series, const char *output, uint64_t keep);
void series_free(Series *series);

// Returns a descriptor, or -1.
int series_begin(Series *series, Error *error);
// Call one of these once the descriptor is closed. The first returns the file's path, a new string,
// or NULL. If the file is `counted`, the oldest such may go.
char *series_publish(Series *series, bool counted, Error *error);
void series_discard(Series *series);
