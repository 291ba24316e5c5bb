// What the systems' sides of control_ask have in common.
#pragma once

#include "record/control.h"

// Each system's own. Puts the request to every recording, and succeeds if one has the process,
// whatever its verdict.
bool asking_around(const ControlRequest *request, ControlLink *link, ControlReply *reply,
                   Error *error);

// Succeeds if the verdict is CONTROL_DONE.
bool asking_judge(const ControlReply *reply, uint32_t pid, Error *error);
// Fails, for a request that some recording has left unanswered.
bool asking_unanswered(uint32_t pid, Error *error);
