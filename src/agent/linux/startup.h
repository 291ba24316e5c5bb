// Starts the agent, from its constructor or from whichever of its functions is called first.
#pragma once

#include "agent/calls.h"
#include "wire/linux/attach.h"

#define AGENT_EXPORT __attribute__((visibility("default")))

// Changes only while nothing records.
typedef struct {
    bool started;
    CodeRange loader_code;
    char agent_path[PROGRAM_MAX_PATH];
    char session_entry[sizeof HELLO_VARIABLE + HELLO_MAX_VALUE + 1]; // as NAME=VALUE; or empty
    char launch_value[HELLO_MAX_VALUE]; // the variable that the program started with; or empty
    const char *program_name;           // argv[0]
    size_t description_size;
    char description[64 + WIRE_MAX_COMMAND]; // the text of WIRE_PROCESS
} Startup;

extern MODULE_LOCAL Startup startup;

void startup_run(void);
// Adds the inline hooks that this recording needs. `alone` is as for hook_groups_apply.
void startup_hook_inline(bool alone);
// Takes from an attach what a launched program gets from its arguments and environment.
void startup_adopt(const AttachRequest *request);
// Whether this value of the session variable, which may be NULL, leads to a recording that this
// process has left for another.
bool startup_is_outdated(const char *value);

static ALWAYS_INLINE void startup_ensure(void) {
    if (UNLIKELY(!startup.started))
        startup_run();
}

static inline char *startup_session_value(void) {
    return startup.session_entry + sizeof HELLO_VARIABLE;
}
