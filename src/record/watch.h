// Looks at other processes from outside.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t pid; // 0 for a process that cannot be seen; it never counts as dead
    int descriptor;
    bool dead;
} Watch;

// Sets `dead` if the process has already ended.
void watch_open(Watch *watch, uint32_t pid);
void watch_close(Watch *watch);
// Sets `dead` for each process that has ended.
void watch_poll(Watch *const *watches, size_t count);

// Both are 0 if they are unknown.
typedef struct {
    uint64_t resident;
    uint64_t unshared; // the part that is neither a file's nor shared; on Windows, private bytes
} WatchSizes;

WatchSizes watch_sizes(const Watch *watch);
