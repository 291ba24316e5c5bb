// Fetches the live blocks of a running recording, summed by stack, for those who watch it.
#pragma once

#include "record/control.h"
#include "tape/reader.h"

typedef struct {
    Tape *tape;        // a snapshot; see CONTROL_SUMS
    uint64_t rest_end; // the monotonic time before which the next request would cost too much
    bool ended;        // the request failed because the process or the recording has
} Sums;

// Waits for the recording's answer. The caller closes the tape.
bool sums_fetch(const ControlLink *link, Sums *sums, Error *error);
