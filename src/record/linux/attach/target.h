// What /proc tells of a process that heaptape did not start, and whether it can be attached to.
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    pid_t thread; // one that is alive: the first may have ended, and /proc says little of that
    char name[64];
} Target;

typedef ARRAY_OF(pid_t) PidList;

// Fails if there is no such process.
bool target_open(Target *target, pid_t pid, Error *error);
// False once it has begun to exit.
bool target_is_running(pid_t pid);
// Fails for each obstacle that shows without touching the process.
bool target_check(const Target *target, Error *error);

// Sets "cannot attach to PID (NAME): " and the reason, and returns false.
bool target_refuse(const Target *target, Error *error, const char *format, ...) PRINTF_LIKE(3, 4);
// The same after the system has denied access.
bool target_refuse_denied(const Target *target, Error *error);

// Reads the start of /proc/THREAD/FILE, and ends it with NUL. Returns its length, 0 on failure.
size_t target_read(pid_t thread, const char *file, char *text, size_t room);
// The first number after `key` in /proc/THREAD/status, or -1.
long target_status(pid_t thread, const char *key);
// The id by which the thread knows itself, in its own namespace.
uint32_t target_own_id(pid_t thread);
// As ps shows it, but whole; empty if there is no such process.
void target_read_name(pid_t pid, char name[64]);
// The letter that ps shows, or 0 if there is no such thread.
char target_state(pid_t thread);
// Whether /proc/THREAD/FILE leads to the file at `path`.
bool target_has_file(pid_t thread, const char *file, const char *path);

// Replaces the list with the numbers in a folder of /proc.
void target_list(const char *folder, PidList *list);
bool target_is_listed(const PidList *list, pid_t pid);
void target_list_threads(pid_t pid, PidList *list);
