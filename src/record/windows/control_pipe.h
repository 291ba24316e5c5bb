// Each recording listens at a named pipe, which vanishes with it. The name holds the version of
// the messages, the recorder's id, and its moment of creation, which nobody can know beforehand.
// Askers find them all by going through the processes.
#pragma once

#include "os/windows/handles.h"
#include "record/control.h"

#include <inttypes.h>
#include <stdio.h>

// A request, with the file to write to. The recording takes a copy of the asker's handle. It may
// not do that to an administrator, who is then told to put one into the recording's process.
typedef struct {
    ControlRequest request;
    uint32_t file;     // a handle, or 0
    uint32_t is_given; // whether it is already the recording's
} ControlMessage;

enum {
    CONTROL_GIVE_FILE = 256 // a verdict that only the pipe's two ends see
};

static inline bool control_pipe_name(HANDLE process, ControlLink *link) {
    FILETIME created, ended, kernel, user;
    if (!GetProcessTimes(process, &created, &ended, &kernel, &user))
        return false;
    snprintf(link->name, sizeof link->name, "\\\\.\\pipe\\heaptape-control-1-%lu-%" PRIx64,
             GetProcessId(process), handles_ticks(created));
    return true;
}
