#pragma once

#include "agent/target.h"

uintptr_t modules_base_at(uintptr_t address);

static inline bool modules_starts_threads(uintptr_t function) {
    return function == 0;
}
