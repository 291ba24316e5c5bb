// Has N threads alive at once, each of which allocates one block.
#include "probe.h"

#include <pthread.h>

static pthread_barrier_t all_started;

SITE void *member(void *unused) {
    use(malloc(77));
    pthread_barrier_wait(&all_started);
    return unused;
}

int main(int argc, char **argv) {
    int count = atoi(argv[argc - 1]);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 65536);
    pthread_barrier_init(&all_started, NULL, count + 1);
    for (pthread_t thread; count-- > 0;)
        CHECK(pthread_create(&thread, &attributes, member, NULL) == 0);
    pthread_barrier_wait(&all_started);
    return 0;
}
