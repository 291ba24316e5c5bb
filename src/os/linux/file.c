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

bool os_file_size(int descriptor, uint64_t *size) {
    struct stat status = {0};
    bool known = fstat(descriptor, &status) == 0;
    *size = (uint64_t)status.st_size;
    return known;
}

bool os_file_same(const char *path, const char *other) {
    struct stat one, two;
    return stat(path, &one) == 0 && stat(other, &two) == 0 && one.st_dev == two.st_dev &&
           one.st_ino == two.st_ino;
}
