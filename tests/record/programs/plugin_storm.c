// plugin_storm LIBRARY...: a thread for each library loads it, allocates and unloads it, 200 times.
#include "probe.h"

#include <dlfcn.h>
#include <pthread.h>

SITE void *reload(void *path) {
    for (int round = 0; round < 200; round++) {
        void *library = dlopen(path, RTLD_NOW);
        CHECK(library);
        void *(*allocate)(size_t) = dlsym(library, "plugin_allocate");
        use(allocate(70));
        CHECK(dlclose(library) == 0);
    }
    return NULL;
}

int main(int count, char **arguments) {
    pthread_t threads[count];
    for (int index = 1; index < count; index++)
        pthread_create(&threads[index], NULL, reload, arguments[index]);
    for (int index = 1; index < count; index++)
        pthread_join(threads[index], NULL);
}
