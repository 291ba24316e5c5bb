// Tells, before it runs, whether a program can be recorded. The launcher and the agent both ask,
// so this allocates nothing, leaves errno alone and is safe after vfork.
#pragma once

#include "wire/records.h"

#include <stdbool.h>

enum {
    PROGRAM_MAX_PATH = 4096
};

// Finds `name` as execvp would. `search` is the value of PATH, or NULL. Returns 0, or the error
// number that an exec would give.
int program_find(const char *name, const char *search, char path[PROGRAM_MAX_PATH]);

// Follows scripts to their interpreters. `path` is relative to `directory`, as for openat.
// A file that cannot be read has no known obstacle.
WireObstacle program_inspect(int directory, const char *path);
