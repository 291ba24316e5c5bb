// Keeps a tape open for a viewer, and opens it again as its recorder adds to it.
#pragma once

#include "record/control.h"
#include "view/view.h"

typedef struct {
    ViewTape tape;
    uint64_t size; // of the file, when it was opened
    uint64_t due;  // the monotonic time before which it is left as it is
    ControlLink link;
} Follower;

// Takes any file that import_open does. Leaves nothing to close on failure.
bool follower_open(Follower *follower, const char *path, const Progress *progress, Error *error);
// Returns true if there is a newer tape. The older is then in `stale`, for the caller to close.
bool follower_poll(Follower *follower, ViewTape *stale);
void follower_close(ViewTape *tape);
