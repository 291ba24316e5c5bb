// Lets signals reach the command once each, as they would bare, while heaptape stays to finish.
//
// A signal to the process group, such as Ctrl-C, has reached the command already; one to heaptape
// alone must be passed on. Nothing in a signal says which it was, so a small process waits in the
// group as a witness.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Holds the signals back, so that threads started from now on never take them. The witness removes
// `leftover` if heaptape is killed. Call it before any thread is started.
void signals_take_over(const char *leftover);
// Lets them in, on this thread. They interrupt what it waits for.
void signals_listen(void);

// Passes those that came on to `command`, unless that is 0. Returns whether one asked for an end.
bool signals_pass_on(pid_t command);

void signals_dismiss_witness(void);
