// The events of the selected blocks, in order, for the formats that tell a history.
#pragma once

#include "export/export.h"

typedef struct {
    // Receives allocations up to the window's end, and every end of those blocks, so also blocks
    // that were gone before the window began. `position` counts all events of the tape.
    void (*visit)(void *context, const TapeEvent *event, uint64_t position);
    void *context;
    uint64_t limit; // the position at which to stop
} Replay;

// Stops early once the output has failed.
void replay_selected(Export *export, const Replay *replay);
