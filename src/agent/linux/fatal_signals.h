// Stands in for the default action of the signals that end a program with a core. The program sees
// and sets its own dispositions as ever, so a handler of its own runs first, and may recover.
#pragma once

#include <stdbool.h>

// Call the first during startup, and the second for each recording that wants dumps.
void fatal_signals_prepare(void);
void fatal_signals_hook(bool alone);
// Installs the handlers, once the hooks that hide them are in effect.
void fatal_signals_arm(void);
