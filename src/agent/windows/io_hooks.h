// Puts in the hooks for file and socket calls. Call all but the last with the loader's lock.
#pragma once

#include "agent/target.h"

void io_hooks_install(void);
void io_hooks_note_load(uintptr_t base, const UNICODE_STRING *name);
// Tells the collector why any are missing.
void io_hooks_report(void);
