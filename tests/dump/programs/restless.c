// Starts and ends threads without rest, and runs itself again, until its input ends.
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *briefly(void *unused) {
    usleep(300);
    return NULL;
}

static void *spawn(void *unused) {
    for (pthread_t thread;; pthread_join(thread, NULL))
        pthread_create(&thread, NULL, briefly, NULL);
}

int main(int count, char **arguments) {
    if (count == 1)
        dprintf(1, "%d\n", getpid());
    pthread_t thread;
    for (int index = 0; index < 4; index++)
        pthread_create(&thread, NULL, spawn, NULL);
    if (poll(&(struct pollfd){0, POLLIN}, 1, 10) == 0)
        execl("/proc/self/exe", arguments[0], "again", NULL);
    return 7;
}
