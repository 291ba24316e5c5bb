// Has the collector dump this process before a fatal signal or exception ends it.
#pragma once

#include "wire/crash.h"

#include <stdbool.h>

// Whether the present recording wants dumps.
bool crash_is_wanted(void);
// Fills in `answer`, and returns once the dump is written or the collector has failed. Safe in a
// handler. `name` is that of the cause, and may be empty.
void crash_report(WireCrash *crash, const char *name);
