// Gives the arena to each new program that knows the secret. See wire/linux/hello.h.
// A thread of its own answers, so that a busy collector does not hold programs up.
#pragma once

#include "record/arena.h"

#include <sys/types.h>

typedef struct Door Door;

// Chooses the secret and the address. Nothing listens yet.
Door *door_create(Error *error);
// The variable that leads to this door, as NAME=VALUE.
const char *door_variable(const Door *door);
// The name of its socket in the file system, which others may extend to make their own.
const char *door_path(const Door *door);

// With `only` other than 0, turns all other processes away.
bool door_open(Door *door, const Arena *arena, pid_t only, Error *error);
// Sends what a program would get at the door through this socket. Thread-safe.
void door_send_arena(Door *door, int caller, pid_t pid);
// Whether the process has this door's arena, by any way. Thread-safe.
bool door_has_let_in(const Door *door, pid_t pid);
// Counts up before each program is given the arena.
uint64_t door_visits(const Door *door);
// Frees the door, whether it was opened or not.
void door_close(Door *door);
