#include "record/linux/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    // Some senders signal a process first, and its group a moment later.
    PATIENCE_NANOSECONDS = 20000000,
    WATCH_MILLISECONDS = 100,
    MOST_DESCRIPTORS_CLOSED_BY_HAND = 4096
};

typedef struct {
    int number; // of a signal, or else 0 and:
    pid_t watched;
} Question;

static int channel = -1;
static pid_t witness;

static bool runs(pid_t process) {
    char text[512];
    snprintf(text, sizeof text, "/proc/%d/stat", process);
    int file = open(text, O_RDONLY);
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    text[size > 0 ? size : 0] = '\0';
    const char *end_of_name = strrchr(text, ')');
    return end_of_name && strncmp(end_of_name, ") T", 3) != 0;
}

static void answer(int number) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, number);
    struct timespec patience = {0, PATIENCE_NANOSECONDS};
    bool seen = sigtimedwait(&wanted, NULL, &patience) == number;
    send(0, &seen, 1, MSG_NOSIGNAL);
}

static _Noreturn void serve(const char *leftover) {
    prctl(PR_SET_NAME, "signal-witness"); // `pkill heaptape` is to miss it
    if (syscall(SYS_close_range, 1, ~0U, 0) != 0)
        for (int descriptor = 1; descriptor < MOST_DESCRIPTORS_CLOSED_BY_HAND; descriptor++)
            close(descriptor);
    pid_t parent = getppid();
    for (Question question = {0};;) {
        if (poll(&(struct pollfd){0, POLLIN, 0}, 1, question.watched ? WATCH_MILLISECONDS : -1) >
            0) {
            if (recv(0, &question, sizeof question, 0) != sizeof question)
                break;
            if (question.number != 0)
                answer(question.number);
        } else if (question.watched && runs(question.watched)) {
            kill(parent, SIGCONT);
        }
    }
    unlink(leftover);
    _exit(0);
}

void witness_start(const char *leftover) {
    int channels[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channels) != 0)
        return;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    witness = fork();
    if (witness == 0) {
        close(channels[0]);
        dup2(channels[1], 0);
        serve(leftover);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(channels[1]);
    channel = channels[0];
    struct timeval patience = {1, 0};
    setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

bool witness_saw(int number) {
    unsigned char seen = 0;
    return send(channel, &(Question){number, 0}, sizeof(Question), MSG_NOSIGNAL) > 0 &&
           TEMP_FAILURE_RETRY(recv(channel, &seen, 1, 0)) == 1 && seen;
}

void witness_watch(pid_t process) {
    send(channel, &(Question){0, process}, sizeof(Question), MSG_NOSIGNAL);
}

void witness_dismiss(void) {
    if (witness > 0) {
        kill(witness, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(witness, NULL, 0));
    }
    if (channel >= 0)
        close(channel);
    witness = 0;
    channel = -1;
}
