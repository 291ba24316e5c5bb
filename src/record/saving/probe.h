// Runs a user's command in the background, to learn its exit status.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Zero is not running.
typedef struct {
    intptr_t process;
} Probe;

// Through the shell, with no input, its output thrown away, and `pid` in HEAPTAPE_PID.
bool probe_start(Probe *probe, const char *command, uint32_t pid);
// Returns true once, when it has ended.
bool probe_poll(Probe *probe, int *status);
// Ends it if it runs, with all that it has started.
void probe_stop(Probe *probe);
