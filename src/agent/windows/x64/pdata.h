// What the slow walk needs to know of unwind codes.
#pragma once

#include "agent/target.h"

// Whether all that RtlVirtualUnwind would read of this frame is readable. It checks nothing itself,
// and the top of a coroutine's stack can hold anything.
bool pdata_frame_is_readable(uintptr_t base, const RUNTIME_FUNCTION *function,
                             const CONTEXT *context);
