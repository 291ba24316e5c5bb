// Tells whether a process's seccomp filters allow the system calls of loading and running the
// agent. A filter may kill the process for any other, so this is settled before the first is made.
#pragma once

#include "record/linux/attach/target.h"
#include "record/recording.h"

// `thread` is stopped, and traced by the caller.
bool sandbox_check(const Target *target, pid_t thread, const RecordOptions *options, Error *error);

// Whether the stopped thread is known to be allowed restart_syscall.
bool sandbox_allows_restart(pid_t thread);
