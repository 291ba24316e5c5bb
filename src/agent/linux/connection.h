// Reaches the collector and maps its arena. No descriptor stays open: the program may close or
// reuse any, and may change its user, root or namespaces afterwards.
#pragma once

#include "wire/arena.h"

// `value` is that of the session variable. Returns the arena's header, or NULL if the collector
// is gone or does not want this process. `*pid` is this process's, as the collector sees it.
WireHeader *connection_open(const char *value, uint32_t *pid);

// The same for an attach, after any earlier recording has ended. The reply is waiting on
// `connection`, unless that is -1.
WireHeader *connection_reopen(const char *value, int connection);

// Only asks for the pid. Returns 0 if there is no answer.
uint32_t connection_ask_pid(const char *value);
