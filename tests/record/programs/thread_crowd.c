// 500 threads with the smallest stacks are alive at once, and outlive the main thread.
#include "probe.h"

#include <limits.h>
#include <pthread.h>

static pthread_barrier_t all_started;

SITE void *in_crowd(void *unused) {
    use(malloc(10));
    pthread_barrier_wait(&all_started);
    use(malloc(10));
    return unused;
}

int main(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    pthread_barrier_init(&all_started, NULL, 500);
    pthread_t thread;
    for (int count = 0; count < 500; count++)
        CHECK(pthread_create(&thread, &attributes, in_crowd, NULL) == 0);
    pthread_exit(NULL);
}
