// Gives up what a sandbox may forbid, before a thread enters it. These take the first arguments of
// the system calls of those names.
#pragma once

#include <stdint.h>

void sandbox_before_prctl(int option, uintptr_t mode, uintptr_t filter);
void sandbox_before_seccomp(uintptr_t operation, uintptr_t flags, uintptr_t filter);
