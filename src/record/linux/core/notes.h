// The notes of a core: registers, the list of files, and what heaptape adds.
#pragma once

#include "base/buffer.h"
#include "record/linux/core/space.h"

// Call it on the thread that traces the process. `tape` may be NULL.
void notes_write(Buffer *notes, const Frozen *frozen, const Space *space, const char *tape);
