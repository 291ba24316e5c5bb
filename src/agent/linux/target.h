// See agent/target.h.
#pragma once

#include "agent/thread_local.h"

enum {
    TARGET_HOME_SPACE = 0,
    TARGET_GUESSES_FRAMES = 1,
    TARGET_MOST_NAPS = 16
};

extern _Thread_local ThreadLocal thread_local_state __attribute__((tls_model("initial-exec")));
