#include "record/io_outside.h"

#include "record/linux/attach/target.h"
#include "wire/linux/descriptor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LINK_ROOM = 64
};

// Kernels before 5.9 do not count filters.
static bool has_other_filters(pid_t thread) {
    return target_status(thread, "Seccomp") > 0 &&
           (target_status(getpid(), "Seccomp") <= 0 ||
            target_status(thread, "Seccomp_filters") != target_status(getpid(), "Seccomp_filters"));
}

bool io_outside_is_filtered(uint32_t pid) {
    char path[LINK_ROOM];
    snprintf(path, sizeof path, "/proc/%u/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        return true;
    bool filtered = false;
    for (const struct dirent *entry; !filtered && (entry = readdir(threads)) != NULL;)
        filtered =
            entry->d_name[0] != '.' && has_other_filters((pid_t)strtol(entry->d_name, NULL, 10));
    closedir(threads);
    return filtered;
}

// The thread that has asked is waiting, so the copy does not keep the socket open any longer.
static WireAnswer describe_socket(uint32_t pid, int descriptor, WireObject *object) {
    int process = (int)syscall(SYS_pidfd_open, pid, 0);
    if (process < 0)
        return WIRE_UNANSWERED;
    int copy = (int)syscall(SYS_pidfd_getfd, process, descriptor, 0);
    close(process);
    if (copy < 0)
        return WIRE_UNANSWERED;
    bool lasts = descriptor_describe_socket(copy, object);
    close(copy);
    return lasts ? WIRE_ANSWER_YES : WIRE_ANSWER_FOR_NOW;
}

// A process whose main thread has ended shows no descriptors, and no program either.
static bool shows_descriptors(uint32_t pid) {
    char path[LINK_ROOM], first;
    snprintf(path, sizeof path, "/proc/%u/exe", pid);
    return readlink(path, &first, 1) > 0;
}

WireAnswer io_outside_describe(uint32_t pid, int descriptor, WireObject *object,
                               char name[WIRE_MAX_PATH]) {
    char link[LINK_ROOM];
    snprintf(link, sizeof link, "/proc/%u/fd/%d", pid, descriptor);
    struct statx status;
    if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO | STATX_NLINK, &status))
        return errno == ENOENT && shows_descriptors(pid) ? WIRE_ANSWER_NO : WIRE_UNANSWERED;
    if (descriptor_read_link(link, status.stx_nlink == 0, name) == 0)
        return WIRE_UNANSWERED;
    if (strncmp(name, "socket:", strlen("socket:")) != 0)
        return WIRE_ANSWER_YES;
    object->inode = status.stx_ino;
    return describe_socket(pid, descriptor, object);
}

bool io_outside_has_queues(uint32_t pid) {
    char line[256];
    snprintf(line, sizeof line, "/proc/%u/maps", pid);
    FILE *maps = fopen(line, "re");
    if (!maps)
        return false;
    bool found = false;
    while (!found && fgets(line, sizeof line, maps))
        found = strstr(line, " anon_inode:[io_uring]") != NULL;
    fclose(maps);
    return found;
}
