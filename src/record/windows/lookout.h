// Finds the processes of --name. Windows tells of new ones only through a driver or ETW, so the
// list of all is read again and again.
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "record/recording.h"

// Set the first member.
typedef struct {
    const RecordOptions *options;
    Map seen; // the matching processes of the last list
    ARRAY_OF(uint32_t) found;
    uint64_t next_time;
} Lookout;

// Leaves the processes that are new in `found`. Letter case, a folder and ".exe" do not matter.
void lookout_look(Lookout *lookout);
void lookout_free(Lookout *lookout);
