// Borrows one thread of another process to call functions, and gives it back as it was.
//
// The thread never depends on heaptape. All its state goes into a signal frame on its own stack,
// and each function returns into the C library's sigreturn. heaptape steps in just before that; if
// heaptape is gone, the thread finishes the call and restores itself.
//
// Use a Tracee from one thread only. If the tracee does not stop in time, only the end of that
// thread releases it.
#pragma once

#include "record/linux/attach/remote.h"

#include <sys/user.h>

enum {
    TRACEE_MOST_STATE = 16384 // bytes of vector registers and the like
};

typedef enum {
    TRACEE_STOPPED,
    TRACEE_SUSPENDED, // stopped, and by job control too
    TRACEE_DENIED,
    TRACEE_GONE,
    TRACEE_STUCK
} TraceeStop;

typedef struct {
    pid_t thread;
    uint64_t deadline; // of os_monotonic_time
    bool stopped, borrowed;
    int fault; // the signal that ended a call
    struct user_regs_struct registers;
    uint64_t blocked_signals;
    uint64_t sigreturn, frame, scratch;
    size_t state_size;
    uint8_t state[TRACEE_MOST_STATE];
} Tracee;

// Stops the thread and reads its registers. Call tracee_release whatever the outcome.
TraceeStop tracee_stop(Tracee *tracee, pid_t thread, uint64_t deadline);
// Whether the stop interrupted a wait, which will start again.
bool tracee_was_blocked(const struct user_regs_struct *registers);
// Makes an interrupted sleep start over, where it would go on by the system call restart_syscall.
void tracee_avoid_restart_call(Tracee *tracee);

// Readies a stopped thread for calls, with its signals held back. `sigreturn` is from
// tracee_find_sigreturn. The caller may use `scratch_size` bytes at `scratch` on its stack.
bool tracee_borrow(Tracee *tracee, const Remote *remote, uint64_t sigreturn, size_t scratch_size);
uint64_t tracee_find_sigreturn(const Remote *remote, const RemoteModule *libc);

// Returns whether the function has returned. Its result is lost; `*last_result` is that of its last
// system call. After a failure, make no more calls.
bool tracee_call(Tracee *tracee, const Remote *remote, uint64_t function,
                 const uint64_t arguments[6], long *last_result);

void tracee_release(Tracee *tracee, const Remote *remote);
