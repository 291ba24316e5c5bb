// Catches file and socket calls, by inline hooks in the C library. So it also sees those of stdio,
// and the library's other calls that go through no table.
#pragma once

#include <stdbool.h>

// Call it once, during startup.
void io_hooks_prepare(void);
// Puts the hooks in place, unless they are. `alone` is as for hook_groups_apply. The hook of
// `syscall` is one of those for mappings.
void io_hooks_install(bool alone);
