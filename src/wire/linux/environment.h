// Adds heaptape's two variables to a new program's environment, or takes them out.
// Allocates nothing and is safe after vfork. An environment of NULL is an empty one.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Returns the variable's value, or NULL. The last of several counts, as it does for the loader.
char *environment_get(char *const *environment, const char *name);

// Whether the environment starts `agent` as it stands.
bool environment_has_agent(char *const *environment, const char *agent);

// Whether it preloads AddressSanitizer, which ends a program if another library comes first.
bool environment_preloads_sanitizer(char *const *environment);

// How many bytes, aligned for pointers, environment_rewrite needs.
size_t environment_room(char *const *environment, const char *agent);

// Builds a copy in `room`, with `agent` first in LD_PRELOAD and `session` as the whole entry of the
// session variable. With both NULL, the copy has neither. It points into `environment`.
char **environment_rewrite(char *const *environment, const char *agent, const char *session,
                           void *room);

// Takes both out of a writable environment, in place.
void environment_hide(char **environment);
