// The program behind the kept tapes. Its line numbers are on them, so add only at the end.
// It prints the addresses of the blocks of `churn`.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static void *volatile kept[100];

static inline __attribute__((always_inline)) void *take(size_t size) {
    return malloc(size);
}

APART static void leak(size_t size) {
    kept[0] = take(size);
}

APART static void churn(void) {
    for (size_t index = 0; index < 300; index++) {
        size_t slot = 1 + index * 7 % 20;
        free(kept[slot]);
        kept[slot] = malloc(index % 9 * 400 + 8);
        printf("%p\n", kept[slot]);
    }
    for (size_t slot = 1; slot <= 20; slot++)
        free(kept[slot]);
}

APART static void *worker(void *unused) {
    prctl(PR_SET_NAME, "worker");
    for (size_t slot = 50; slot < 60; slot++)
        kept[slot] = calloc(slot, 100);
    return unused;
}

int main(void) {
    leak(1000);
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        free(kept[0]);
        leak(2000);
        _exit(0);
    }
    wait(NULL);
    sleep(2); // so that the worker's blocks are freed in a later chunk
    for (size_t slot = 50; slot < 60; slot++)
        free(kept[slot]);
    churn();
    return 0;
}
