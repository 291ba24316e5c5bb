// Catches new processes of the chosen names before their first instruction, and has them preload
// the agent. fanotify holds up each exec of a marked file, just long enough to start tracing it.
//
// Only files of those names are marked, so other programs never wait. A process of its own answers,
// so that nothing waits for a heaptape that is busy or stopped either.
#pragma once

#include "record/linux/door.h"
#include "record/recording.h"

typedef struct {
    int group; // of fanotify; -1 if nothing is caught
    pid_t pid;
    bool certain; // or else catching is a race
} Catcher;

// Returns false without the privilege, or on an old kernel. Call it before any thread is started.
bool catcher_start(Catcher *catcher, const RecordOptions *options, const Door *door,
                   const char *agent_path);
// Catches each exec of this file from now on. Returns false if it cannot.
bool catcher_mark(Catcher *catcher, const char *path);
// Call it often: if the answering process were killed, programs would wait until this notices.
void catcher_tend(Catcher *catcher);
void catcher_stop(Catcher *catcher);
