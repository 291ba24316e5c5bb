#include "base/memory.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int os_file_open(const char *path, uint64_t *size) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return -1;
    struct stat status = {0};
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        *size = (uint64_t)status.st_size;
        return descriptor;
    }
    close(descriptor);
    errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    return -1;
}

int os_file_create(const char *path) {
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

bool os_file_read(int descriptor, uint64_t offset, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        errno = 0;
        ssize_t count =
            pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool os_file_write(int descriptor, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(descriptor, (const char *)bytes + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool os_file_close(int descriptor) {
    return close(descriptor) == 0 || errno == EINTR;
}

bool os_file_rename(const char *path, const char *new_path) {
    if (renameat2(AT_FDCWD, path, AT_FDCWD, new_path, RENAME_NOREPLACE) == 0)
        return true;
    // Network file systems cannot refuse to replace in a rename, and FAT has no links.
    if (errno == EEXIST || link(path, new_path) != 0)
        return false;
    unlink(path);
    return true;
}

// Some file systems enforce locks, so this one lies far beyond any data.
static struct flock claim(void) {
    return (struct flock){
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = INT64_C(1) << 62, .l_len = 1};
}

void os_file_claim(int descriptor) {
    struct flock lock = claim();
    fcntl(descriptor, F_SETLK, &lock);
}

bool os_file_is_claimed(int descriptor, uint32_t *pid) {
    struct flock lock = claim();
    bool is_claimed = fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    *pid = is_claimed && lock.l_pid > 0 ? (uint32_t)lock.l_pid : 0;
    return is_claimed;
}

char *os_path_absolute(const char *path) {
    char *folder = *path == '/' ? NULL : getcwd(NULL, 0);
    char *whole =
        folder ? memory_format("%s/%s", folder[1] ? folder : "", path) : memory_copy_text(path);
    free(folder);
    return whole;
}

static void forget(OsReplacement *replacement) {
    int cause = errno;
    free(replacement->target);
    free(replacement->temporary);
    *replacement = (OsReplacement){-1, NULL, NULL};
    errno = cause;
}

bool os_replacement_begin(OsReplacement *replacement, const char *path) {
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
    if (fchown(replacement->descriptor, old.st_uid, old.st_gid) == 0)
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
