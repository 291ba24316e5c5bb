#include "record/saving/probe.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

bool probe_start(Probe *probe, const char *command, uint32_t pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETPGROUP);
    char *script = memory_format("export HEAPTAPE_PID=%u; %s", pid, command);
    pid_t child;
    bool started = posix_spawn(&child, "/bin/sh", &actions, &attributes,
                               (char *[]){"sh", "-c", script, NULL}, environ) == 0;
    probe->process = started ? child : 0;
    free(script);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return started;
}

bool probe_poll(Probe *probe, int *status) {
    int cause = 0;
    pid_t ended = probe->process ? waitpid((pid_t)probe->process, &cause, WNOHANG) : 0;
    if (ended == 0)
        return false;
    probe->process = 0;
    *status = ended > 0 && WIFEXITED(cause) ? WEXITSTATUS(cause) : -1;
    return true;
}

void probe_stop(Probe *probe) {
    if (probe->process == 0)
        return;
    kill(-(pid_t)probe->process, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid((pid_t)probe->process, NULL, 0));
    probe->process = 0;
}
