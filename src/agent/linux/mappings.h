// Records changes to the address space, by inline hooks in the C library. So it also sees the
// library's own calls, which go through no table.
#pragma once

#include <stdbool.h>

// Call it once, during startup.
void mappings_prepare(void);
// Puts the hooks in place, unless they are. `alone` is as for hook_groups_apply.
// The io table needs them too, for that of `syscall`.
void mappings_hook(bool alone);
