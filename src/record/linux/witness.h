// A small process that waits in heaptape's process group with every signal blocked. Nothing in a
// signal says whether it went to the whole group, but the witness can tell.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// It removes `leftover` if heaptape is killed. Call it before any thread is started.
void witness_start(const char *leftover);
void witness_dismiss(void);

// Whether it has had this signal too.
bool witness_saw(int number);
// From now on it continues heaptape whenever `process` is not stopped. 0 ends that.
void witness_watch(pid_t process);
