#include "record/linux/signals.h"

#include "base/compiler.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    // Some senders signal a process first, and its group a moment later.
    WITNESS_PATIENCE_NANOSECONDS = 20000000,
    MOST_DESCRIPTORS_CLOSED_BY_HAND = 4096
};

static const struct {
    int number;
    bool ends;
} passed_on[] = {{SIGINT, true},   {SIGTERM, true},  {SIGHUP, true},  {SIGQUIT, true},
                 {SIGUSR1, false}, {SIGUSR2, false}, {SIGALRM, false}};

static _Atomic bool received[NSIG];
static sigset_t handled;
static int witness_channel = -1;
static pid_t witness;

static void note(int number) {
    received[number] = true;
}

static _Noreturn void run_witness(int channel, const char *leftover) {
    prctl(PR_SET_NAME, "signal-witness"); // `pkill heaptape` is to miss it
    dup2(channel, 0);
    if (syscall(SYS_close_range, 1, ~0U, 0) != 0)
        for (int descriptor = 1; descriptor < MOST_DESCRIPTORS_CLOSED_BY_HAND; descriptor++)
            close(descriptor);
    for (unsigned char number; recv(0, &number, 1, 0) == 1;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        struct timespec patience = {0, WITNESS_PATIENCE_NANOSECONDS};
        bool seen = sigtimedwait(&wanted, NULL, &patience) == number;
        send(0, &seen, 1, MSG_NOSIGNAL);
    }
    unlink(leftover);
    _exit(0);
}

static void start_witness(const char *leftover) {
    int channels[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channels) != 0)
        return;
    witness = fork();
    if (witness == 0) {
        close(channels[0]);
        run_witness(channels[1], leftover);
    }
    close(channels[1]);
    witness_channel = channels[0];
    struct timeval patience = {1, 0};
    setsockopt(witness_channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

void signals_take_over(const char *leftover) {
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    for (size_t index = 0; index < COUNT_OF(passed_on); index++)
        sigaddset(&handled, passed_on[index].number);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    struct sigaction action = {.sa_handler = note};
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&handled, number) == 1)
            sigaction(number, &action, NULL);
    // A failed write is an error to report. A message from the background is no reason to stop.
    action.sa_handler = SIG_IGN;
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
    sigaction(SIGTTOU, &action, NULL);
    start_witness(leftover);
}

void signals_listen(void) {
    pthread_sigmask(SIG_UNBLOCK, &handled, NULL);
}

static bool reached_group(int number) {
    unsigned char question = (unsigned char)number, seen = 0;
    return send(witness_channel, &question, 1, MSG_NOSIGNAL) == 1 &&
           TEMP_FAILURE_RETRY(recv(witness_channel, &seen, 1, 0)) == 1 && seen;
}

bool signals_pass_on(pid_t command) {
    bool ends = false;
    for (size_t index = 0; index < COUNT_OF(passed_on); index++) {
        int number = passed_on[index].number;
        if (!received[number])
            continue;
        // A command that has left the group would, bare, still be where the signal was aimed.
        bool reached = reached_group(number) && getpgid(command) == getpgrp();
        received[number] = false;
        if (command != 0 && !reached)
            kill(command, number);
        ends |= passed_on[index].ends;
    }
    return ends;
}

void signals_dismiss_witness(void) {
    if (witness > 0) {
        kill(witness, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(witness, NULL, 0));
    }
    if (witness_channel >= 0)
        close(witness_channel);
    witness = 0;
    witness_channel = -1;
}
