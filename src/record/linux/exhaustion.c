#include "record/linux/exhaustion.h"

#include "base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// Stands in the place of the command, before its id and its status. The id is 0 if it has ended.
#define MARKER "(out of memory)"

static pthread_mutex_t steady = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static const Launch *guarded_launch;
static Output *guarded_output;
static pid_t owner;
static MemoryHandler *usual_handler;

static void execute_anew(const Launch *launch) {
    char pid[16], status[16];
    snprintf(pid, sizeof pid, "%d", launch->ended ? 0 : launch->pid);
    snprintf(status, sizeof status, "%d", launch->status);
    // Until there are handlers again, a signal that is meant for the command would end heaptape.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    execv("/proc/self/exe", (char *[]){"heaptape", "record", "--", MARKER, pid, status, NULL});
}

static void give_up(void) {
    if (getpid() == owner) {
        exhaustion_defer();
        if (guarded_output)
            output_discard(guarded_output);
        if (guarded_launch && guarded_launch->started)
            execute_anew(guarded_launch);
    }
    if (usual_handler)
        usual_handler();
}

void exhaustion_guard(const Launch *launch, Output *output) {
    guarded_launch = launch;
    guarded_output = output;
    owner = getpid();
    usual_handler = memory_on_exhaustion(give_up);
}

void exhaustion_release(void) {
    exhaustion_defer();
    if (guarded_output)
        output_discard(guarded_output);
    guarded_launch = NULL;
    guarded_output = NULL;
    exhaustion_allow();
}

void exhaustion_defer(void) {
    pthread_mutex_lock(&steady);
}

void exhaustion_allow(void) {
    pthread_mutex_unlock(&steady);
}

bool exhaustion_resume(char *const *command, Launch *launch) {
    if (!command || strcmp(command[0], MARKER) != 0 || !command[1] || !command[2])
        return false;
    pid_t pid = (pid_t)strtol(command[1], NULL, 10);
    if (pid != 0 && waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) != 0)
        return false;
    *launch = (Launch){.pid = pid,
                       .channel = -1,
                       .started = true,
                       .ended = pid == 0,
                       .status = (int)strtol(command[2], NULL, 10)};
    prctl(PR_SET_NAME, "heaptape");
    return true;
}
