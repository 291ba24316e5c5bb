#include "record/generated.h"

#include "record/linux/attach/target.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

// Anyone may write to that folder, so a link is not followed.
int generated_open_file(Generated *code) {
    char path[96];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%u", code->pid);
    bool runs = code->end == 0 && stat(path, &status) == 0;
    if (runs) {
        code->user = status.st_uid;
        code->local_pid = code->local_pid ? code->local_pid : target_own_id((pid_t)code->pid);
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
