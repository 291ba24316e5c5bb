#include "record/generated.h"

#include "record/linux/attach/target.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The last number of "NSpid:" is the one that the process knows itself by.
static uint32_t find_local_pid(uint32_t pid) {
    char status[4096];
    target_read((pid_t)pid, "status", status, sizeof status);
    char *line = strstr(status, "\nNSpid:");
    if (!line)
        return pid;
    line[1 + strcspn(line + 1, "\n")] = '\0';
    const char *last = strrchr(line, '\t');
    return last ? (uint32_t)strtoul(last, NULL, 10) : pid;
}

// Anyone may write to that folder, so a link is not followed.
int generated_open_file(Generated *code) {
    char path[96];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%u", code->pid);
    bool runs = code->end == 0 && stat(path, &status) == 0;
    if (runs) {
        code->user = status.st_uid;
        code->local_pid = code->local_pid ? code->local_pid : find_local_pid(code->pid);
        snprintf(path, sizeof path, "/proc/%u/root/tmp/perf-%u.map", code->pid, code->local_pid);
    } else {
        snprintf(path, sizeof path, "/tmp/perf-%u.map", code->pid);
    }
    int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0 ||
        (fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
         (status.st_uid == code->user || status.st_uid == geteuid() || status.st_uid == 0)))
        return file;
    close(file);
    return -1;
}
