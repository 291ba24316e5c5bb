// Gets the session's secret to a shell that the C library starts. Every user can read a command
// line, so it goes in the environment, which holds one more variable while such a call lasts.
#pragma once

#include <stdbool.h>

#define HANDOVER_VARIABLE "HEAPTAPE_HANDOVER"

// Returns false if there is no memory for it. Otherwise, call handover_end after the call.
bool handover_begin(void);
void handover_end(void);
