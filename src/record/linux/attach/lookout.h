// Finds the processes that have one of the chosen names, and the files that new ones may come from.
#pragma once

#include "record/linux/attach/catcher.h"
#include "record/linux/attach/target.h"

typedef struct Lookout Lookout;

// A running process of those names; or else the first name, with heaptape's own id.
Target lookout_first(const RecordOptions *options);

// Borrows its arguments. Call it before any thread is started.
Lookout *lookout_open(const RecordOptions *options, const RecordObserver *observer,
                      const Door *door, const char *agent_path);
void lookout_close(Lookout *lookout);

// Call it once the door is open, and then often. Adds each process once, unless it is on the
// recording already.
void lookout_look(Lookout *lookout, PidList *found);
