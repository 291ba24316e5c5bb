// Short threads allocate in the destructors of their keys and thread-local objects.
#include "probe.h"

#include <pthread.h>

static pthread_key_t key;

SITE void in_key_destructor(void *block) {
    static thread_local int calls;
    free(block);
    block = use(malloc(601));
    if (++calls < 4)
        pthread_setspecific(key, block);
}

SITE void in_object_destructor() {
    delete[] static_cast<char *>(use(new char[602]));
    use(new char[602]);
}

struct Local {
    ~Local() {
        in_object_destructor();
    }
};

static void *work(void *) {
    thread_local Local local;
    use(&local);
    pthread_setspecific(key, malloc(1));
    return nullptr;
}

int main() {
    pthread_key_create(&key, in_key_destructor);
    for (int round = 0; round < 100; round++) {
        pthread_t threads[5];
        for (pthread_t &thread : threads)
            CHECK(pthread_create(&thread, nullptr, work, nullptr) == 0);
        for (pthread_t thread : threads)
            pthread_join(thread, nullptr);
    }
}
