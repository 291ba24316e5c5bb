// Chooses what the hot path needs to have inline from each system:
//
//     thread_local_state
//     TARGET_HOME_SPACE       the bytes above a return address where the callee may save registers
//     TARGET_GUESSES_FRAMES   whether generated code is crossed by its frame pointer
//     TARGET_MOST_NAPS        the factor by which a waiting writer may lengthen its nap
#pragma once

#ifdef _WIN32
#include "agent/windows/target.h"
#else
#include "agent/linux/target.h"
#endif
