// Starts the command, suspended, with heaptape's console and standard handles.
#pragma once

#include "record/recording.h"

#include <windows.h>

RecordOutcome launch_create(const RecordOptions *options, PROCESS_INFORMATION *command,
                            Error *error);
