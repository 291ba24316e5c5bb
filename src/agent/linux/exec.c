// Carries the recording into new programs, whatever environment they are given, and tells the
// collector to expect them. All of this runs in vfork children too, so it uses only the stack.
#include "agent/linux/dynamic.h"
#include "agent/linux/hooks.h"
#include "agent/linux/process.h"
#include "agent/linux/startup.h"
#include "agent/system.h"
#include "wire/linux/environment.h"
#include "wire/linux/syscall.h"

#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_ON_STACK = 16 << 10
};

typedef enum {
    BY_EXECVE,
    BY_EXECVPE,
    BY_FEXECVE,
    BY_EXECVEAT,
    BY_SPAWN,
    BY_SPAWNP
} Way;

typedef struct {
    Way way;
    int directory, flags;
    const char *path;
    char *const *arguments, *const *environment;
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
} Launch;

static struct {
    __typeof__(execve) *execve, *execvpe;
    __typeof__(fexecve) *fexecve;
    int (*execveat)(int, const char *, char *const *, char *const *, int);
    __typeof__(posix_spawn) *spawn, *spawnp;
} next;

void hooks_resolve_exec(void) {
    DYNAMIC_SET(next.execve, dynamic_next("execve"));
    DYNAMIC_SET(next.execvpe, dynamic_next("execvpe"));
    DYNAMIC_SET(next.fexecve, dynamic_next("fexecve"));
    DYNAMIC_SET(next.execveat, dynamic_next("execveat"));
    DYNAMIC_SET(next.spawn, dynamic_next("posix_spawn"));
    DYNAMIC_SET(next.spawnp, dynamic_next("posix_spawnp"));
}

static int run(const Launch *launch, char *const *environment) {
    switch (launch->way) {
    case BY_EXECVE:
        return next.execve(launch->path, launch->arguments, environment);
    case BY_EXECVPE:
        return next.execvpe(launch->path, launch->arguments, environment);
    case BY_FEXECVE:
        return next.fexecve(launch->directory, launch->arguments, environment);
    case BY_EXECVEAT:
        if (!next.execveat) // before glibc 2.34
            return (int)syscall(SYS_execveat, launch->directory, launch->path, launch->arguments,
                                environment, launch->flags);
        return next.execveat(launch->directory, launch->path, launch->arguments, environment,
                             launch->flags);
    default:
        return (launch->way == BY_SPAWN ? next.spawn : next.spawnp)(
            launch->child, launch->path, launch->actions, launch->attributes, launch->arguments,
            environment);
    }
}

static NEVER_INLINE WireObstacle inspect_on_path(const char *name) {
    char path[PROGRAM_MAX_PATH];
    return program_find(name, environment_get(environ, "PATH"), path) == 0
               ? program_inspect(AT_FDCWD, path)
               : WIRE_OBSTACLE_NONE;
}

static WireObstacle inspect(const Launch *launch, bool follows) {
    const char *value = environment_get(launch->environment, HELLO_VARIABLE);
    if (value && *value && strcmp(value + 1, startup_session_value() + 1) != 0 &&
        !startup_is_outdated(value))
        return WIRE_OBSTACLE_NESTED;
    if (!follows)
        return WIRE_OBSTACLE_NONE;
    if (environment_preloads_sanitizer(launch->environment))
        return WIRE_OBSTACLE_SANITIZER;
    WireObstacle obstacle = launch->way == BY_EXECVPE || launch->way == BY_SPAWNP
                                ? inspect_on_path(launch->path)
                                : program_inspect(launch->directory, launch->path);
    // After a change of user or root, the loader would complain on the program's standard error.
    if (obstacle == WIRE_OBSTACLE_NONE && RAW(SYS_access, startup.agent_path, R_OK) != 0)
        return WIRE_OBSTACLE_NO_AGENT;
    return obstacle;
}

// ldd and its like ask the loader about a program, which does not run. The agent would be listed.
static bool only_asks_loader(const Launch *launch) {
    if (environment_get(launch->environment, "LD_TRACE_LOADED_OBJECTS"))
        return true;
    const char *name = launch->path;
    for (const char *slash; (slash = strchr(name, '/')) != NULL;)
        name = slash + 1;
    char *const *words = launch->arguments;
    if (strncmp(name, "ld-linux", strlen("ld-linux")) != 0 || !words || !words[0] || !words[1])
        return false;
    static const char *const questions[] = {"--verify", "--list", "--version", "--help"};
    for (size_t index = 0; index < COUNT_OF(questions); index++)
        if (strcmp(words[1], questions[index]) == 0)
            return true;
    return false;
}

static int run_with_agent(const Launch *launch, bool wanted) {
    const char *value = environment_get(launch->environment, HELLO_VARIABLE);
    bool current = value && *value && !startup_is_outdated(value);
    if (wanted ? current && environment_has_agent(launch->environment, startup.agent_path)
               : !value && !environment_get(launch->environment, "LD_PRELOAD"))
        return run(launch, launch->environment);
    const char *agent = wanted ? startup.agent_path : NULL;
    const char *entry = !wanted   ? NULL
                        : current ? value - sizeof HELLO_VARIABLE
                                  : startup.session_entry;
    size_t size = environment_room(launch->environment, agent);
    void *room = size <= MOST_ON_STACK ? alloca(size) : system_allocate(size);
    if (!room)
        return run(launch, launch->environment);
    int result = run(launch, environment_rewrite(launch->environment, agent, entry, room));
    if (size > MOST_ON_STACK)
        RAW(SYS_munmap, room, size);
    return result;
}

static void notify(WireMessage type, WireExec *notice, uint32_t pid, const Launch *launch) {
    notice->local_pid = pid;
    notice->pid = process_shares_pids() ? pid : 0;
    const char *name = launch->path;
    if (!*name && launch->arguments && launch->arguments[0])
        name = launch->arguments[0];
    // After a fork that ran no handlers, this may be that child, or the child's own by vfork. So
    // what the agent learns of the process here must not stay.
    bool unsure = session_process.pid == 0;
    thread_send(type, notice, sizeof *notice, name);
    if (unsure)
        process_forget();
}

static int start(const Launch *launch) {
    startup_ensure();
    if (!startup.session_entry[0] || !system_readable((uintptr_t)launch->path / 8 * 8))
        return run(launch, launch->environment);
    bool spawns = launch->way == BY_SPAWN || launch->way == BY_SPAWNP;
    uint32_t pid = spawns ? 0 : (uint32_t)RAW(SYS_getpid);
    bool follows = process_follows(pid) && !only_asks_loader(launch);
    WireExec notice = {.obstacle = inspect(launch, follows)};
    if (follows)
        notice.since = session_stamp(WIRE_MESSAGE);
    if (follows && !spawns)
        notify(WIRE_EXEC, &notice, pid, launch);
    // A static program cannot load the agent, but it can pass it on to its children.
    int result = notice.obstacle == WIRE_OBSTACLE_NESTED
                     ? run(launch, launch->environment)
                     : run_with_agent(launch, follows && notice.obstacle <= WIRE_OBSTACLE_STATIC);
    if (follows && !spawns)
        notify(WIRE_EXEC_FAILED, &notice, pid, launch);
    else if (follows && result == 0)
        notify(WIRE_EXEC, &notice, (uint32_t)*launch->child, launch);
    return result;
}

static int start_exec(Way way, const char *path, char *const *arguments, char *const *environment) {
    return start(&(Launch){way, AT_FDCWD, 0, path, arguments, environment, NULL, NULL, NULL});
}

static int start_spawn(Way way, pid_t *child, const char *path,
                       const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const *arguments,
                       char *const *environment) {
    pid_t unwanted = 0;
    Launch launch = {way, AT_FDCWD, 0, path, arguments, environment, NULL, actions, attributes};
    launch.child = child ? child : &unwanted;
    return start(&launch);
}

// The execl family: the arguments end with NULL, which the environment may follow.
static int start_listed(Way way, const char *path, const char *first, va_list rest,
                        bool has_environment) {
    va_list counting;
    va_copy(counting, rest);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t index = 1; index <= count; index++)
        arguments[index] = va_arg(rest, char *);
    return start_exec(way, path, arguments, has_environment ? va_arg(rest, char **) : environ);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

AGENT_EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
    return start_exec(BY_EXECVE, path, arguments, environment);
}

AGENT_EXPORT int execv(const char *path, char *const arguments[]) {
    return start_exec(BY_EXECVE, path, arguments, environ);
}

AGENT_EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[]) {
    return start_exec(BY_EXECVPE, name, arguments, environment);
}

AGENT_EXPORT int execvp(const char *name, char *const arguments[]) {
    return start_exec(BY_EXECVPE, name, arguments, environ);
}

AGENT_EXPORT int execl(const char *path, const char *first, ...) {
    va_list rest;
    va_start(rest, first);
    int result = start_listed(BY_EXECVE, path, first, rest, false);
    va_end(rest);
    return result;
}

AGENT_EXPORT int execle(const char *path, const char *first, ...) {
    va_list rest;
    va_start(rest, first);
    int result = start_listed(BY_EXECVE, path, first, rest, true);
    va_end(rest);
    return result;
}

AGENT_EXPORT int execlp(const char *name, const char *first, ...) {
    va_list rest;
    va_start(rest, first);
    int result = start_listed(BY_EXECVPE, name, first, rest, false);
    va_end(rest);
    return result;
}

AGENT_EXPORT int fexecve(int file, char *const arguments[], char *const environment[]) {
    return start(&(Launch){BY_FEXECVE, file, 0, "", arguments, environment, NULL, NULL, NULL});
}

AGENT_EXPORT int execveat(int directory, const char *path, char *const arguments[],
                          char *const environment[], int flags) {
    return start(
        &(Launch){BY_EXECVEAT, directory, flags, path, arguments, environment, NULL, NULL, NULL});
}

AGENT_EXPORT int posix_spawn(pid_t *child, const char *path,
                             const posix_spawn_file_actions_t *actions,
                             const posix_spawnattr_t *attributes, char *const arguments[],
                             char *const environment[]) {
    return start_spawn(BY_SPAWN, child, path, actions, attributes, arguments, environment);
}

AGENT_EXPORT int posix_spawnp(pid_t *child, const char *name,
                              const posix_spawn_file_actions_t *actions,
                              const posix_spawnattr_t *attributes, char *const arguments[],
                              char *const environment[]) {
    return start_spawn(BY_SPAWNP, child, name, actions, attributes, arguments, environment);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
