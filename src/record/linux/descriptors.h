// Keeps descriptors that are merely useful from crowding out those that new programs need.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

// Returns the descriptor, or closes it and returns -1 if it is in the last quarter of those
// allowed.
static inline int descriptors_keep_if_spare(int descriptor) {
    struct rlimit limit;
    if (descriptor < 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        (rlim_t)descriptor < limit.rlim_cur / 4 * 3)
        return descriptor;
    close(descriptor);
    return -1;
}
