// See agent/target.h.
#pragma once

#include "agent/thread_local.h"

enum {
    TARGET_HOME_SPACE = 0
};

extern _Thread_local ThreadLocal thread_local_state __attribute__((tls_model("initial-exec")));
