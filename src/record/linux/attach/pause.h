// Stops all threads of a process but a borrowed one, so that the agent can overwrite code that they
// might be in the middle of. They run on by themselves if heaptape is killed.
#pragma once

#include "record/linux/attach/borrow.h"
#include "wire/linux/attach.h"

// Calls `point->finish` on the borrowed thread: while the others are stopped outside the hazards,
// or, if that does not come about in a few seconds, to say so. Returns whether the call returned.
bool pause_and_finish(Borrowed *borrowed, const AttachPoint *point);
