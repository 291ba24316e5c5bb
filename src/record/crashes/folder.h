// The folder of crash dumps. Their names start with the time, and so sort from old to new:
//
//     heaptape-crash.20250131-235959.123456.NAME.PID.core
#pragma once

#include "base/error.h"

#include <stdint.h>

// Returns the absolute path as a new string, or NULL. It is `wanted`, which is made if it is
// missing; or without that, the folder of `tape`, which may be NULL for the current one.
char *folder_prepare(const char *wanted, const char *tape, Error *error);
// Returns a new string.
char *folder_name_dump(const char *folder, const char *program, uint32_t pid);
// Removes all crash dumps but the newest `keep`, those of earlier recordings too. 0 keeps all.
void folder_prune(const char *folder, uint64_t keep);
