// Makes one running process join the recording. See wire/linux/attach.h.
#pragma once

#include "record/linux/attach/target.h"
#include "record/linux/door.h"
#include "record/recording.h"

typedef struct {
    Door *door;
    const char *agent_path;
    const _Atomic bool *cancelled; // ends the search for a safe point
    const RecordOptions *options;
} InjectSetting;

// Takes up to half a minute, while the collector must be making rounds. A process that is on this
// recording already counts as a success. Call it on a thread that then ends: see tracee.h.
bool inject_agent(const InjectSetting *setting, const Target *target, Error *error);
