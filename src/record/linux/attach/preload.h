// Adds heaptape's variables to a program that exec has just loaded, and that has not yet run.
#pragma once

#include "record/recording.h"

#include <sys/types.h>

// The caller traces `pid`, which is in its exec stop. `session` is the variable as NAME=VALUE.
// Where preloading would fail or show, this leaves the process as it is.
void preload_at_exec(pid_t pid, const RecordOptions *options, const char *agent_path,
                     const char *session);
