// Files that must leave no trace unless they are finished. Failures leave their cause in errno.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Where scratch files go: TMPDIR, or the system's folder for them.
const char *os_scratch_folder(void);
// Creates a file without a name, which vanishes once both descriptors are closed.
bool os_scratch_open(int *writer, int *reader);

// An output that gets its name only when it is whole. Only its owner can read it. A pipe or a
// device is written in place. A process has one draft at a time.
typedef struct {
    int descriptor;
    char *target;    // NULL for a pipe or a device
    char *temporary; // NULL while the draft has no name
    bool replace;
} OsDraft;

enum {
    OS_DRAFT_REPLACE = 1, // without it, a file of that name fails with EEXIST, now or at the end
    OS_DRAFT_NAMED = 2    // sets `temporary`; a pipe or a device then fails with ESPIPE
};

// The path "-" is standard output. Until the draft ends, a signal that ends the process removes it.
bool os_draft_begin(OsDraft *draft, const char *path, unsigned flags);
// Closes the descriptor. With `keep` false, or on failure, an older file stays as it was.
bool os_draft_end(OsDraft *draft, bool keep);
// Removes the draft in progress, if any, for a process that is about to exit at once.
void os_draft_abandon(void);
