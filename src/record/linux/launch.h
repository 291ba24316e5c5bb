// Starts the command in two steps, so that it runs only once all else is ready. It is forked before
// heaptape changes anything, and so inherits signals, limits and descriptors as it would bare.
#pragma once

#include "record/recording.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    int channel;
    bool started, ended;
    int status; // as a shell gives it
} Launch;

// Forks a process that checks that the command can be recorded, and then waits. `variable` leads
// agents to the collector. Whatever the outcome, call launch_wait later.
RecordOutcome launch_prepare(Launch *launch, const RecordOptions *options, const char *agent,
                             const char *variable, Error *error);
// Closes what the command has inherited too, so that others see an end of file when it closes it.
void launch_let_go_of_descriptors(void);
RecordOutcome launch_start(Launch *launch, Error *error);

// Returns whether the command has ended. One that was never started ends at once.
bool launch_wait(Launch *launch, bool block);
