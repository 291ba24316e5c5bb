// Blocks of known sizes in phases between marks, over several chunks of a tape.
// With an argument, a child leaks and ends before the parent's peak.
#include <heaptape/annotate.h>

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

static void *volatile kept;

static inline __attribute__((always_inline)) void *inlined(size_t size) {
    return malloc(size);
}

OWN_FRAME static void leak(void) {
    for (int index = 0; index < 3; index++)
        kept = inlined(1000);
}

OWN_FRAME static void churn(void) {
    for (size_t index = 0; index < 100000; index++)
        free(kept = malloc(16 + index % 7));
}

OWN_FRAME static void *load(void) {
    return malloc(50000);
}

OWN_FRAME static void spike(void) {
    free(kept = malloc(3000000));
}

OWN_FRAME static void *work(void *argument) {
    free(kept = malloc(777));
    return argument;
}

OWN_FRAME static void leak_in_child(void) {
    if (fork() == 0) {
        kept = malloc(2000000);
        _exit(0);
    }
    wait(NULL);
}

int main(int count, char **arguments) {
    (void)arguments;
    void *early = load(), *late = load();
    churn();
    heaptape_mark("loaded");
    if (count > 1)
        leak_in_child();
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    free(early);
    leak();
    spike();
    usleep(20000);
    heaptape_mark("done");
    if (count > 1)
        leak_in_child();
    churn();
    free(late);
    return 0;
}
