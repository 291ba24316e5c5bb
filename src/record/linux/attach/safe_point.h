// Decides whether a stopped thread can call dlopen. It cannot while it may hold a lock of the C
// library, the loader or an allocator, or have their data half changed. So its whole stack is
// unwound: a callback or a signal handler may be running on top of any of them.
#pragma once

#include "record/linux/attach/remote.h"

#include <sys/user.h>

enum {
    SAFE_POINT_FORBIDDEN = 7
};

typedef struct {
    uint64_t start, size;
} RemoteRange;

typedef struct {
    Remote *remote;
    uint64_t sigreturn;
    RemoteRange system_call; // the C library's function of that name
    RemoteRange forbidden[SAFE_POINT_FORBIDDEN];
} SafePoints;

void safe_points_open(SafePoints *points, Remote *remote, const RemoteModule *libc,
                      uint64_t sigreturn);

// Having the tables at hand shortens the time for which a thread is stopped.
void safe_points_prepare(SafePoints *points);

bool safe_point_reached(SafePoints *points, const struct user_regs_struct *registers);
