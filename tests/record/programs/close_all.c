// Closes every descriptor, opens a file on the lowest numbers, and allocates in a new thread and
// in a child. Each descriptor adds one byte to the file.
#include "probe.h"

#include <fcntl.h>
#include <pthread.h>

SITE void *after_closing(void *unused) {
    for (int count = 0; count < 100000; count++)
        free(use(malloc(20)));
    use(malloc(20));
    return unused;
}

int main(void) {
    for (int descriptor = 0; descriptor < 4096; descriptor++)
        close(descriptor);
    for (int descriptor = 0; descriptor < 64; descriptor++)
        CHECK(open("own-file", O_WRONLY | O_CREAT | O_APPEND, 0600) == descriptor);
    pthread_t thread;
    pthread_create(&thread, NULL, after_closing, NULL);
    pthread_join(thread, NULL);
    pid_t child = fork();
    after_closing(NULL);
    if (child == 0)
        _exit(0);
    await_success(child);
    for (int descriptor = 0; descriptor < 64; descriptor++)
        CHECK(write(descriptor, "x", 1) == 1);
}
