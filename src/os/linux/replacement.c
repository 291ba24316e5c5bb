#include "base/memory.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void forget(OsReplacement *replacement) {
    int cause = errno;
    free(replacement->target);
    free(replacement->temporary);
    *replacement = (OsReplacement){-1, NULL, NULL};
    errno = cause;
}

bool os_replacement_begin(OsReplacement *replacement, const char *path, bool inherits) {
    // A symbolic link stays one: the file behind it is replaced.
    *replacement = (OsReplacement){-1, realpath(path, NULL), NULL};
    struct stat old = {0};
    if (replacement->target && stat(replacement->target, &old) == 0) {
        replacement->temporary = memory_format("%s.XXXXXX", replacement->target);
        replacement->descriptor = mkostemp(replacement->temporary, O_CLOEXEC);
    }
    if (replacement->descriptor < 0) {
        forget(replacement);
        return false;
    }
    // Without the old owner and group, the old permissions would open the file to other people.
    if (inherits && fchown(replacement->descriptor, old.st_uid, old.st_gid) == 0)
        fchmod(replacement->descriptor, old.st_mode & 0777);
    return true;
}

static bool reach_disk(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool synced = fsync(descriptor) == 0 || errno == EINVAL;
    close(descriptor);
    return synced;
}

bool os_replacement_end(OsReplacement *replacement, bool keep) {
    bool replaced = keep && reach_disk(replacement->temporary) &&
                    rename(replacement->temporary, replacement->target) == 0;
    if (!replaced) {
        int cause = errno;
        unlink(replacement->temporary);
        errno = cause;
    }
    forget(replacement);
    return replaced == keep;
}
