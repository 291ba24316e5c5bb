// Records an allocator that is linked into the executable. The program calls it directly, so its
// entry points are found by symbol and hooked inline.
#pragma once

#include <stdbool.h>

// Call these once, during startup: the first before the process joins a recording, and the second
// after redirect_start.
void linked_find(void);
void linked_bind(void);

// Whether the program has jemalloc, tcmalloc or mimalloc. The agent then reports what is missing.
bool linked_is_known(void);

// Puts the hooks in place, unless they are. `alone` is as for hook_groups_apply.
void linked_hook(bool alone);
