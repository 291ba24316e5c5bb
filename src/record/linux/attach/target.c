#include "record/linux/attach/target.h"

#include "base/text.h"
#include "record/warnings.h"
#include "wire/linux/program.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KERNEL_NAME_LENGTH = 15
};

static size_t read_file(const char *path, char *text, size_t room) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = descriptor >= 0 ? read(descriptor, text, room - 1) : 0;
    if (descriptor >= 0)
        close(descriptor);
    size = MAX_OF(size, 0);
    text[size] = '\0';
    return (size_t)size;
}

size_t target_read(pid_t thread, const char *file, char *text, size_t room) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", thread, file);
    return read_file(path, text, room);
}

long target_status(pid_t thread, const char *key) {
    char text[16384], line[32];
    target_read(thread, "status", text, sizeof text);
    int length = snprintf(line, sizeof line, "\n%s:", key);
    const char *found = strstr(text, line);
    return found ? strtol(found + length, NULL, 10) : -1;
}

uint32_t target_own_id(pid_t thread) {
    char text[16384];
    target_read(thread, "status", text, sizeof text);
    char *line = strstr(text, "\nNSpid:");
    if (!line)
        return (uint32_t)thread;
    line[1 + strcspn(line + 1, "\n")] = '\0';
    const char *last = strrchr(line, '\t');
    return last ? (uint32_t)strtoul(last, NULL, 10) : (uint32_t)thread;
}

char target_state(pid_t thread) {
    char text[256];
    target_read(thread, "stat", text, sizeof text);
    const char *name_end = strrchr(text, ')');
    return name_end && name_end[1] ? name_end[2] : '\0';
}

bool target_has_file(pid_t thread, const char *file, const char *path) {
    char *theirs = memory_format("/proc/%d/%s", thread, file);
    struct stat first, second;
    bool same = stat(theirs, &first) == 0 && stat(path, &second) == 0 &&
                first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    free(theirs);
    return same;
}

void target_list(const char *folder, PidList *list) {
    list->count = 0;
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            ARRAY_PUSH(*list, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(entries);
}

bool target_is_listed(const PidList *list, pid_t pid) {
    for (size_t index = 0; index < list->count; index++)
        if (list->items[index] == pid)
            return true;
    return false;
}

void target_list_threads(pid_t pid, PidList *list) {
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d/task", pid);
    target_list(folder, list);
}

bool target_refuse(const Target *target, Error *error, const char *format, ...) {
    Error reason;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason.message, sizeof reason.message, format, arguments);
    va_end(arguments);
    return error_set(error, "cannot attach to %d (%s): %s", target->pid, target->name,
                     reason.message);
}

void target_read_name(pid_t pid, char name[64]) {
    size_t length = target_read(pid, "comm", name, 64);
    name[length > 0 ? --length : 0] = '\0';
    // The kernel cuts the name short. The first argument may have the rest.
    char command[PROGRAM_MAX_PATH];
    if (length == KERNEL_NAME_LENGTH && target_read(pid, "cmdline", command, sizeof command) &&
        strncmp(text_base_name(command), name, length) == 0)
        snprintf(name, 64, "%.63s", text_base_name(command));
}

bool target_open(Target *target, pid_t pid, Error *error) {
    *target = (Target){.pid = pid};
    long owner = target_status(pid, "Tgid");
    if (owner <= 0)
        return error_set(error,
                         "cannot attach to %d: there is no such process. Look its id up "
                         "with ps or pgrep.",
                         pid);
    target_read_name(pid, target->name);
    if (owner != pid)
        return target_refuse(target, error, "it is a thread. Attach to its process, %ld.", owner);
    PidList threads = {0};
    target_list_threads(pid, &threads);
    for (size_t index = 0; index < threads.count && !target->thread; index++)
        if (!strchr("ZX", target_state(threads.items[index])))
            target->thread = threads.items[index];
    free(threads.items);
    return target->thread != 0 || target_refuse(target, error, "it has ended.");
}

bool target_is_running(pid_t pid) {
    Target target;
    return target_open(&target, pid, &(Error){{0}}) && target_status(target.thread, "VmSize") > 0;
}

static bool check_tracers(const Target *target, Error *error) {
    PidList threads = {0};
    target_list_threads(target->pid, &threads);
    long tracer = 0;
    for (size_t index = 0; index < threads.count && tracer <= 0; index++)
        tracer = target_status(threads.items[index], "TracerPid");
    free(threads.items);
    if (tracer <= 0)
        return true;
    char name[64];
    target_read_name((pid_t)tracer, name);
    return target_refuse(target, error,
                         "a debugger or tracer, %ld (%s), is attached to it. Detach that first.",
                         tracer, name);
}

bool target_refuse_denied(const Target *target, Error *error) {
    if (!check_tracers(target, error))
        return false;
    long user = target_status(target->thread, "Uid");
    if (user < 0)
        return target_refuse(target, error, "it has ended.");
    if (geteuid() != 0 && (uid_t)user != geteuid()) {
        const struct passwd *account = getpwuid((uid_t)user);
        return target_refuse(target, error, "it belongs to another user. Run as root%s%s.",
                             account && user ? " or as " : "",
                             account && user ? account->pw_name : "");
    }
    char scope[8];
    read_file("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    if (scope[0] == '3')
        return target_refuse(target, error,
                             "Yama forbids all attaching until the next boot. Start the program "
                             "with 'heaptape record -- COMMAND'.");
    if (geteuid() != 0 && (scope[0] == '1' || scope[0] == '2'))
        return target_refuse(target, error,
                             "Yama restricts attaching (kernel.yama.ptrace_scope is %c). Run as "
                             "root, or set that to 0 with sysctl.",
                             scope[0]);
    return target_refuse(target, error,
                         "the system does not permit it, as for a process that has changed its "
                         "user or is not dumpable. Run as root, with CAP_SYS_PTRACE.");
}

static bool check_program(const Target *target, Error *error) {
    char path[32], link[8];
    snprintf(path, sizeof path, "/proc/%d/exe", target->thread);
    if (readlink(path, link, sizeof link) < 0)
        return errno != ENOENT ? target_refuse_denied(target, error)
                               : target_refuse(target, error,
                                               "it runs no program: it has ended, "
                                               "or is part of the kernel.");
    WireObstacle obstacle = program_inspect(AT_FDCWD, path);
    // Privileges keep only LD_PRELOAD out.
    return obstacle == WIRE_OBSTACLE_NONE || obstacle == WIRE_OBSTACLE_PRIVILEGED ||
           target_refuse(target, error, "%s", warnings_obstacle(obstacle));
}

static bool has_shadow_stack(pid_t thread) {
    char text[16384];
    target_read(thread, "status", text, sizeof text);
    return strstr(text, "\nx86_Thread_features:\tshstk") != NULL;
}

bool target_check(const Target *target, Error *error) {
    if (target->pid == getpid())
        return target_refuse(target, error, "it is this recorder. Name another process.");
    if (!check_program(target, error) || !check_tracers(target, error))
        return false;
    // Its other threads could be holding a lock that loading the agent needs.
    if (target_state(target->thread) == 'T')
        return target_refuse(target, error, "it is stopped. Continue it with 'kill -CONT %d'.",
                             target->pid);
    return !has_shadow_stack(target->thread) ||
           target_refuse(target, error,
                         "it has a shadow stack, which forbids calls from outside. Start it with "
                         "'heaptape record -- COMMAND'.");
}
