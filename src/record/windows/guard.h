// Windows leaves a thread suspended when the process that suspended it dies. So a second process
// waits for heaptape's end, and resumes the thread that the sampler was holding.
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <windows.h>

#define GUARD_PROGRAM L"heaptape-guard.exe"

// In memory that both share. `tid` is set from just before a suspension until just after it.
typedef struct {
    volatile uint32_t pid, tid;
} GuardNote;

// Both the note and the guard last as long as this process. Returns NULL on failure.
GuardNote *guard_start(Error *error);
