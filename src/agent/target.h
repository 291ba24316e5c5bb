// Chooses what the hot path needs to have inline from each system: `thread_local_state`, and
// TARGET_HOME_SPACE, the bytes above a return address in which the callee may save registers.
#pragma once

#ifdef _WIN32
#include "agent/windows/target.h"
#else
#include "agent/linux/target.h"
#endif
