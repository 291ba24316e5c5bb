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

// Returns 0 if that is unknown.
uint64_t watch_resident_bytes(const Watch *watch);
