// Decides when the ring is saved.
//
// By default a condition fires when it becomes true, so it must have been false in between. Saves
// are then at least a second apart, and one that comes sooner waits. With a time to rearm, nothing
// fires for that long, and then whatever is true.
#pragma once

#include "record/recording.h"
#include "record/saving/probe.h"

// Reads a condition as users write it. It refers to `text`.
bool triggers_parse(const char *text, RecordCondition *condition, Error *error);

typedef struct {
    uint64_t time;
    uint32_t pid; // of the oldest running process
    // By measure: now, and the most since the last reading.
    uint64_t now[RECORD_COMMAND], highest[RECORD_COMMAND];
} TriggerReading;

typedef struct {
    bool holds, fired, was_above, has_complained;
    uint64_t lowest; // since the last save
    Probe probe;
    uint64_t next_probe;
} Trigger;

typedef struct {
    const RecordOptions *options;
    void (*say)(const char *news);
    Trigger *each;
    uint64_t first_time, quiet_until;
    const char *waiting;
} Triggers;

void triggers_init(Triggers *triggers, const RecordOptions *options, void (*say)(const char *news));
void triggers_free(Triggers *triggers);

// Returns the text of a condition that fires, or NULL.
const char *triggers_check(Triggers *triggers, const TriggerReading *reading);
