// Threads get their names in different ways, and end at once. Prints each one's id and name.
#include "probe.h"

#include <pthread.h>
#include <sys/prctl.h>

static pthread_barrier_t named;

SITE void keep(const char *name) {
    use(malloc(500));
    dprintf(1, "%d %s\n", gettid(), name);
}

static void *name_itself(void *name) {
    pthread_setname_np(pthread_self(), name);
    keep(name);
    return NULL;
}

static void *name_itself_late(void *name) {
    keep(name);
    prctl(PR_SET_NAME, name);
    return NULL;
}

static void *wait_for_name(void *name) {
    keep(name);
    pthread_barrier_wait(&named);
    pthread_barrier_wait(&named);
    return NULL;
}

int main(void) {
    pthread_t thread;
    keep("thread_names");
    pthread_create(&thread, NULL, name_itself, "early");
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, name_itself_late, "late");
    pthread_join(thread, NULL);
    pthread_barrier_init(&named, NULL, 2);
    pthread_create(&thread, NULL, wait_for_name, "by-another");
    pthread_barrier_wait(&named);
    pthread_setname_np(thread, "by-another");
    pthread_barrier_wait(&named);
    pthread_join(thread, NULL);
}
