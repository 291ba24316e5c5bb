// Finds the agent's library, and a name for it that LD_PRELOAD can hold.
#pragma once

#include "base/error.h"

typedef struct {
    char *path;
    char *directory; // made to hold a link to the library, or NULL
} AgentFile;

// `scratch` is a path that nothing else begins with, for that directory.
bool agent_file_find(AgentFile *agent, const char *scratch, Error *error);

// While programs run with the link's name in their environment, it has to stay: if it were gone,
// another user could put a library there.
void agent_file_release(AgentFile *agent, bool in_use);
