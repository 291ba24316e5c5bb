// Runs a command by system and by popen, from several threads at once, in an environment that
// lacks heaptape's variables. Afterwards that environment must be as it was.
#include "../../record/programs/probe.h"

#include <pthread.h>

enum {
    THREADS = 4
};

static void *run_both(void *command) {
    CHECK(system(command) == 0);
    FILE *stream = popen(command, "w");
    CHECK(stream && pclose(stream) == 0);
    return NULL;
}

int main(int count, char **words) {
    CHECK(clearenv() == 0 && setenv("ONLY", "this", 1) == 0);
    char **before = environ;
    pthread_t threads[THREADS];
    for (int index = 0; index < THREADS; index++)
        CHECK(pthread_create(&threads[index], NULL, run_both, words[1]) == 0);
    for (int index = 0; index < THREADS; index++)
        CHECK(pthread_join(threads[index], NULL) == 0);
    CHECK(environ == before && is(environ[0], "ONLY=this") && !environ[1]);
}
