#include "record/linux/attach/catcher.h"

#include "base/text.h"
#include "record/linux/attach/preload.h"
#include "record/linux/attach/target.h"
#include "wire/linux/hello.h"
#include "wire/linux/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_LOOKS = 100,
    LOOK_INTERVAL = 100, // microseconds, as is the next
    LOCK_PATIENCE = 10000
};

typedef struct {
    const RecordOptions *options;
    const char *agent_path;
    char session[sizeof HELLO_VARIABLE + HELLO_MAX_VALUE];
    int group;
} Answerer;

// Reads the path that a thread has given to exec. It shows only once the thread sleeps.
static void read_exec_path(pid_t thread, char path[PROGRAM_MAX_PATH]) {
    char text[256], *next;
    for (int looks = 0; target_read(thread, "syscall", text, sizeof text) > 0 && text[0] == 'r' &&
                        looks < MOST_LOOKS;
         looks++)
        usleep(LOOK_INTERVAL);
    long number = strtol(text, &next, 10);
    uint64_t first = strtoull(next, &next, 16), second = strtoull(next, &next, 16);
    ssize_t size = 0;
    snprintf(text, sizeof text, "/proc/%d/mem", thread);
    int memory = number == SYS_execve || number == SYS_execveat ? open(text, O_RDONLY) : -1;
    if (memory >= 0) {
        size = pread(memory, path, PROGRAM_MAX_PATH - 1,
                     (off_t)(number == SYS_execve ? first : second));
        close(memory);
    }
    path[MAX_OF(size, 0)] = '\0';
}

// A marked file may have other names too, or be the interpreter of some script.
static bool is_wanted(const Answerer *answerer, pid_t thread) {
    char path[PROGRAM_MAX_PATH];
    read_exec_path(thread, path);
    for (size_t index = 0; index < answerer->options->name_count; index++)
        if (strcmp(text_base_name(path), text_base_name(answerer->options->names[index])) == 0)
            return true;
    return false;
}

static sigjmp_buf giving_up;

static void give_up(int number) {
    (void)number;
    siglongjmp(giving_up, 1);
}

// Tracing needs a lock that an exec holds while it opens an interpreter, and before Linux 6.8 while
// it opens any file. That exec may be waiting for this process's answer. Returns false if it was.
static bool seize_in_time(pid_t thread) {
    if (sigsetjmp(giving_up, true) != 0)
        return false;
    ualarm(LOCK_PATIENCE, 0);
    syscall(SYS_ptrace, PTRACE_SEIZE, thread, 0, PTRACE_O_TRACEEXEC);
    ualarm(0, 0);
    return true;
}

static void answer_event(const Answerer *answerer, const struct fanotify_event_metadata *event) {
    // A program would wait in vain for a recorder that is stopped.
    bool wanted =
        event->pid > 0 && target_state(getppid()) != 'T' && is_wanted(answerer, event->pid);
    bool locked = wanted && !seize_in_time(event->pid);
    struct fanotify_response response = {event->fd, FAN_ALLOW};
    bool answered = write(answerer->group, &response, sizeof response) == sizeof response;
    // The lock is released a moment before the program starts, so this may still be in time.
    if (locked && answered)
        seize_in_time(event->pid);
    close(event->fd);
    // An exec that fails must end in a stop too, for the thread to be let go.
    if (wanted)
        syscall(SYS_ptrace, PTRACE_INTERRUPT, event->pid, 0, 0);
}

static void answer_events(const Answerer *answerer) {
    struct fanotify_event_metadata events[32];
    ssize_t size = read(answerer->group, events, sizeof events);
    for (const struct fanotify_event_metadata *event = events; FAN_EVENT_OK(event, size);
         event = FAN_EVENT_NEXT(event, size))
        if (event->fd >= 0)
            answer_event(answerer, event);
}

static void release_stopped(const Answerer *answerer) {
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL | WNOHANG)) > 0;) {
        if (!WIFSTOPPED(status))
            continue;
        if (status >> 16 == PTRACE_EVENT_EXEC)
            preload_at_exec(pid, answerer->options, answerer->agent_path, answerer->session);
        syscall(SYS_ptrace, PTRACE_DETACH, pid, 0, status >> 16 ? 0 : WSTOPSIG(status));
    }
}

static _Noreturn void answer(const Answerer *answerer, pid_t parent) {
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    // Out of the reach of Ctrl-Z, and gone with heaptape.
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    struct pollfd polled[] = {{answerer->group, POLLIN, 0},
                              {signalfd(-1, &signals, SFD_NONBLOCK), POLLIN, 0}};
    while (polled[1].fd >= 0 && getppid() == parent) {
        struct signalfd_siginfo unwanted;
        poll(polled, COUNT_OF(polled), -1);
        answer_events(answerer);
        if (read(polled[1].fd, &unwanted, sizeof unwanted) > 0)
            release_stopped(answerer);
    }
    _exit(0);
}

static bool kernel_is_at_least(long major, long minor) {
    struct utsname system = {0};
    uname(&system);
    char *rest;
    long first = strtol(system.release, &rest, 10);
    return first > major || (first == major && strtol(rest + 1, NULL, 10) >= minor);
}

bool catcher_start(Catcher *catcher, const RecordOptions *options, const Door *door,
                   const char *agent_path) {
    *catcher = (Catcher){.group = -1, .certain = kernel_is_at_least(6, 8)};
    // Before that, even a look at a thread in /proc waits for its exec.
    if (kernel_is_at_least(5, 7))
        catcher->group = fanotify_init(FAN_CLASS_CONTENT | FAN_CLOEXEC | FAN_NONBLOCK |
                                           FAN_REPORT_TID | FAN_UNLIMITED_QUEUE,
                                       O_RDONLY | O_CLOEXEC);
    if (catcher->group < 0)
        return false;
    Answerer answerer = {.options = options, .agent_path = agent_path, .group = catcher->group};
    snprintf(answerer.session, sizeof answerer.session, "%s", door_variable(door));
    answerer.session[sizeof HELLO_VARIABLE] = '-';
    pid_t parent = getpid();
    catcher->pid = fork();
    if (catcher->pid == 0)
        answer(&answerer, parent);
    if (catcher->pid < 0)
        catcher_stop(catcher);
    return catcher->group >= 0;
}

bool catcher_mark(Catcher *catcher, const char *path) {
    struct stat status;
    return catcher->group >= 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           fanotify_mark(catcher->group, FAN_MARK_ADD, FAN_OPEN_EXEC_PERM, AT_FDCWD, path) == 0;
}

void catcher_tend(Catcher *catcher) {
    if (catcher->pid > 0 && waitpid(catcher->pid, NULL, WNOHANG) != 0) {
        catcher->pid = 0;
        catcher_stop(catcher);
    }
}

// The kernel allows every exec that is waiting, and releases every thread that is traced.
void catcher_stop(Catcher *catcher) {
    if (catcher->group >= 0)
        close(catcher->group);
    if (catcher->pid > 0) {
        kill(catcher->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(catcher->pid, NULL, 0));
    }
    *catcher = (Catcher){.group = -1};
}
