#include "record/linux/launch.h"

#include "base/memory.h"
#include "record/collector.h"
#include "record/warnings.h"
#include "wire/linux/environment.h"
#include "wire/linux/program.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    RecordOutcome outcome;
    Error error;
} Verdict;

static int child_channel;

static RecordOutcome cannot_run(const char *name, int cause, Error *error) {
    if (cause == ENOENT && !strchr(name, '/'))
        error_set(error, "cannot run %s: command not found.%s", name,
                  access(name, X_OK) == 0 ? " To run the one in this directory, write ./ first."
                                          : "");
    else if (cause == ENOENT && access(name, F_OK) == 0)
        error_set(error, "cannot run %s: its interpreter or loader does not exist.", name);
    else
        error_set(error, "cannot run %s: %s.", name, strerror(cause));
    return cause == ENOENT ? RECORD_NOT_FOUND : RECORD_CANNOT_RUN;
}

static RecordOutcome check(const RecordOptions *options, char *path, bool *takes_agent,
                           Error *error) {
    if (options->directory && chdir(options->directory) != 0) {
        error_set(error, "cannot enter %s: %s.", options->directory, strerror(errno));
        return RECORD_FAILED;
    }
    int cause = program_find(options->command[0], getenv("PATH"), path);
    if (cause != 0)
        return cannot_run(options->command[0], cause, error);
    WireObstacle obstacle = environment_preloads_sanitizer(environ)
                                ? WIRE_OBSTACLE_SANITIZER
                                : program_inspect(AT_FDCWD, path);
    *takes_agent = obstacle == WIRE_OBSTACLE_NONE;
    if (*takes_agent || !collector_needs_agents(options))
        return RECORD_DONE;
    error_set(error, "cannot record %s: %s%s", path, warnings_obstacle(obstacle),
              obstacle == WIRE_OBSTACLE_STATIC
                  ? " To record only the programs that it starts, put 'env' before it."
                  : "");
    return RECORD_FAILED;
}

static char **prepare_environment(const RecordOptions *options, const char *agent,
                                  const char *variable) {
    const char *folder = options->directory && getenv("PWD") ? get_current_dir_name() : "";
    if (folder ? *folder && setenv("PWD", folder, 1) != 0 : errno == ENOMEM)
        memory_exhausted();
    if (!agent)
        return environ;
    if (options->verify_stacks)
        agent = memory_format("%s:libgcc_s.so.1", agent);
    return environment_rewrite(environ, agent, variable,
                               memory_zeroed(environment_room(environ, agent), 1));
}

// Each side waits for the other's message, so one that cannot be sent must end the talk.
static bool tell(int channel, const void *message, size_t size) {
    if (send(channel, message, size, MSG_NOSIGNAL) >= 0 || errno == EPIPE)
        return true;
    int cause = errno;
    shutdown(channel, SHUT_RDWR);
    errno = cause;
    return false;
}

static void tell_of_exhaustion(void) {
    tell(child_channel, &(Verdict){RECORD_FAILED, {"out of memory."}}, sizeof(Verdict));
    _exit(1);
}

static _Noreturn void run_child(int channel, const RecordOptions *options, const char *agent,
                                const char *variable) {
    child_channel = channel;
    memory_on_exhaustion(tell_of_exhaustion);
    char path[PROGRAM_MAX_PATH + 2] = "./", go;
    Verdict verdict = {0};
    bool takes_agent = false;
    verdict.outcome = check(options, path + 2, &takes_agent, &verdict.error);
    tell(channel, &verdict, sizeof verdict);
    if (TEMP_FAILURE_RETRY(recv(channel, &go, 1, 0)) == 1) {
        // With a slash it does not search again, but still gives a plain script to the shell.
        execvpe(strchr(path + 2, '/') ? path + 2 : path, options->command,
                prepare_environment(options, takes_agent ? agent : NULL, variable));
        verdict.outcome = cannot_run(path + 2, errno, &verdict.error);
        tell(channel, &verdict, sizeof verdict);
    }
    _exit(1);
}

// The child says nothing if its exec succeeds, or if a signal ends it.
static RecordOutcome hear_verdict(const Launch *launch, RecordOutcome if_silent, Error *error) {
    Verdict verdict;
    if (TEMP_FAILURE_RETRY(recv(launch->channel, &verdict, sizeof verdict, 0)) != sizeof verdict)
        return if_silent;
    *error = verdict.error;
    return verdict.outcome;
}

RecordOutcome launch_prepare(Launch *launch, const RecordOptions *options, const char *agent,
                             const char *variable, Error *error) {
    *launch = (Launch){.channel = -1, .ended = true};
    int channels[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channels) != 0 ||
        (launch->pid = fork()) < 0) {
        error_set(error, "cannot start a process: %s.", strerror(errno));
        return RECORD_FAILED;
    }
    if (launch->pid == 0) {
        close(channels[0]);
        run_child(channels[1], options, agent, variable);
    }
    close(channels[1]);
    launch->channel = channels[0];
    launch->ended = false;
    error_set(error, "cannot start %s: its process ended too early.", options->command[0]);
    return hear_verdict(launch, RECORD_FAILED, error);
}

void launch_let_go_of_descriptors(void) {
    DIR *listing = opendir("/proc/self/fd");
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    // Each of heaptape's own is closed on exec, and no inherited one can be.
    for (const struct dirent *entry; listing && nothing >= 0 && (entry = readdir(listing));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && descriptor != STDERR_FILENO &&
            fcntl(descriptor, F_GETFD) == 0)
            dup3(nothing, descriptor, O_CLOEXEC);
    }
    if (listing)
        closedir(listing);
    if (nothing >= 0)
        close(nothing);
}

RecordOutcome launch_start(Launch *launch, Error *error) {
    if (!tell(launch->channel, "", 1)) {
        error_set(error, "cannot start a process: %s.", strerror(errno));
        return RECORD_FAILED;
    }
    RecordOutcome outcome = hear_verdict(launch, RECORD_DONE, error);
    launch->started = outcome == RECORD_DONE;
    return outcome;
}

bool launch_wait(Launch *launch, bool block) {
    if (launch->channel >= 0) {
        shutdown(launch->channel, SHUT_RDWR);
        close(launch->channel);
        launch->channel = -1;
    }
    int status = 0;
    if (!launch->ended && waitpid(launch->pid, &status, block ? 0 : WNOHANG) == launch->pid) {
        launch->ended = true;
        launch->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return launch->ended;
}
