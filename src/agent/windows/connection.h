// The agent's end of the arena.
#pragma once

#include "wire/arena.h"
#include "wire/windows/welcome.h"

#include <stdbool.h>

// Takes over the welcome's handles. Returns NULL if there is no room for the header.
WireHeader *connection_open(const Welcome *welcome);
// Closes the handles of a welcome that is not taken up.
void connection_decline(const Welcome *welcome);
// Whether the welcome is from the recorder that this process has joined last.
bool connection_is_with(const Welcome *welcome);
