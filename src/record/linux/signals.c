#include "record/linux/signals.h"

#include "base/memory.h"
#include "record/linux/witness.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <unistd.h>

enum {
    NULL_REACH = 64 << 10
};

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
// With the real-time ones, these are all that others may send and that would end or stop heaptape.
static const int other_signals[] = {SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF,
                                    SIGIO,   SIGPWR,  SIGABRT, SIGSTKFLT, SIGTSTP};
// A failed write is an error to report. heaptape stops only when the command does.
static const int ignored_signals[] = {SIGPIPE, SIGXFSZ, SIGTTOU, SIGTTIN};

static _Atomic bool received[NSIG];
static _Atomic pid_t senders[NSIG];
static sigset_t handled, ending;
static struct sigaction usual_fault_action;

// Where memory runs out in its hash tables, libdw follows a null pointer, or aborts.
static void on_fault(int number, siginfo_t *details, void *context) {
    (void)context;
    if (details->si_code == SEGV_MAPERR && (uintptr_t)details->si_addr < NULL_REACH &&
        errno == ENOMEM)
        memory_exhausted();
    sigaction(number, &usual_fault_action, NULL);
    if (details->si_code <= 0) // sent, so it would not come again
        raise(number);
}

static void note(int number, siginfo_t *details, void *context) {
    (void)context;
    if (number == SIGABRT && details->si_pid == getpid() && errno == ENOMEM)
        memory_exhausted();
    senders[number] = details->si_code <= 0 ? details->si_pid : 0;
    received[number] = number != SIGCHLD;
}

void signals_take_over(void) {
    sigemptyset(&ending);
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    for (size_t index = 0; index < COUNT_OF(ending_signals); index++) {
        struct sigaction inherited;
        sigaddset(&handled, ending_signals[index]);
        // Under nohup, a hangup is no reason to end.
        if (ending_signals[index] != SIGHUP ||
            (sigaction(SIGHUP, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN))
            sigaddset(&ending, ending_signals[index]);
    }
    for (size_t index = 0; index < COUNT_OF(other_signals); index++)
        sigaddset(&handled, other_signals[index]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&handled, number);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO};
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&handled, number) == 1)
            sigaction(number, &action, NULL);
    for (size_t index = 0; index < COUNT_OF(ignored_signals); index++)
        signal(ignored_signals[index], SIG_IGN);
    action.sa_sigaction = on_fault;
    sigaction(SIGSEGV, &action, &usual_fault_action);
}

void signals_listen(void) {
    pthread_sigmask(SIG_UNBLOCK, &handled, NULL);
}

void signals_stop(int number, pid_t command) {
    struct sigaction before;
    witness_watch(command);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    raise(number);
    sigaction(number, &before, NULL);
    witness_watch(0);
    received[SIGTSTP] = false;
}

// Returns false if the signal was the command's own, meant for its parent.
static bool pass_on(int number, pid_t command) {
    bool to_group = witness_saw(number);
    pid_t sender = senders[number];
    received[number] = false;
    if (command == 0) {
        if (number == SIGTSTP)
            signals_stop(number, 0);
    } else if (sender == command) {
        if (!to_group)
            kill(getppid(), number);
        return to_group;
    } else if (!to_group || getpgid(command) != getpgrp()) {
        // A command that has left the group would, bare, still be where the signal was aimed.
        kill(command, number);
    }
    return true;
}

bool signals_pass_on(pid_t command) {
    bool ends = false;
    for (int number = 1; number < NSIG; number++)
        if (received[number] && pass_on(number, command))
            ends |= sigismember(&ending, number) == 1;
    return ends;
}
