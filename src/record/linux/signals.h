// Lets signals reach the command once each, as they would bare, while heaptape stays to finish.
//
// A signal to the process group, such as Ctrl-C, has reached the command already; one to heaptape
// alone must be passed on. witness.h tells them apart.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Holds the signals back, so that threads started from now on never take them.
void signals_take_over(void);
// Lets them in, on this thread. They interrupt what it waits for.
void signals_listen(void);

// Passes those that came on to `command`, unless that is 0. Returns whether one asked for an end.
bool signals_pass_on(pid_t command);

// Stops heaptape by this signal, until it is continued or `command`, which may be 0, runs again.
void signals_stop(int number, pid_t command);
