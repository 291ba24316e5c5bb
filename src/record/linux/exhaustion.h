// What a recording does when heaptape's memory runs out, in any thread and under any lock.
//
// To exit would take the terminal or the container from the command, and lose its status. So
// heaptape executes itself anew, which ends the recording and frees its memory, and only waits.
#pragma once

#include "record/linux/launch.h"
#include "record/output.h"

// Borrows both until exhaustion_release. That, or a lack of memory, removes an uncommitted output.
void exhaustion_guard(const Launch *launch, Output *output);
void exhaustion_release(void);

// Between these, the launch and the output may change: other threads that run out of memory wait.
void exhaustion_defer(void);
void exhaustion_allow(void);

// Whether this is such a new execution. If so, `*launch` is as the earlier one has left it.
bool exhaustion_resume(char *const *command, Launch *launch);
