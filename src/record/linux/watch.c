#include "record/watch.h"

#include "base/compiler.h"
#include "record/linux/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    POLLED_AT_ONCE = 256
};

void watch_open(Watch *watch, uint32_t pid) {
    pid = pid <= INT32_MAX ? pid : 0;
    *watch = (Watch){
        pid, pid ? descriptors_keep_if_spare((int)syscall(SYS_pidfd_open, pid, 0)) : -1, false};
    watch_poll(&watch, 1);
}

void watch_close(Watch *watch) {
    if (watch->descriptor >= 0)
        close(watch->descriptor);
    watch->descriptor = -1;
}

void watch_poll(Watch *const *watches, size_t count) {
    struct pollfd polled[POLLED_AT_ONCE];
    for (size_t first = 0; first < count; first += POLLED_AT_ONCE) {
        size_t part = MIN_OF(count - first, POLLED_AT_ONCE);
        for (size_t index = 0; index < part; index++)
            polled[index] = (struct pollfd){watches[first + index]->descriptor, POLLIN, 0};
        poll(polled, part, 0);
        for (size_t index = 0; index < part; index++) {
            Watch *watch = watches[first + index];
            // Without a descriptor, as before Linux 5.3, a process counts until it is reaped.
            if (watch->descriptor >= 0)
                watch->dead |= (polled[index].revents & POLLIN) != 0;
            else if (watch->pid != 0 && !watch->dead)
                watch->dead = kill((pid_t)watch->pid, 0) != 0 && errno == ESRCH;
        }
    }
}

WatchSizes watch_sizes(const Watch *watch) {
    char text[128];
    snprintf(text, sizeof text, "/proc/%u/statm", watch->pid);
    int descriptor = watch->dead ? -1 : open(text, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return (WatchSizes){0};
    ssize_t size = read(descriptor, text, sizeof text - 1);
    close(descriptor);
    text[MAX_OF(size, 0)] = '\0';
    char *next = text + strcspn(text, " ");
    uint64_t resident = strtoull(next, &next, 10), shared = strtoull(next, NULL, 10);
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    return (WatchSizes){resident * page, (resident - MIN_OF(shared, resident)) * page};
}
