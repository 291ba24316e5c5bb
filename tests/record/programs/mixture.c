// Sites of very different sizes, in a fixed rhythm that a periodic sampler would lock on to.
#include "probe.h"

#include <pthread.h>

SITE void tiny(void) {
    free(use(malloc(8)));
}

SITE void medium(void) {
    free(use(malloc(4088)));
}

SITE void held(void) {
    use(malloc(200));
}

SITE void huge(void) {
    use(malloc(3 << 20));
}

SITE void *brief(void *block) {
    return use(realloc(block, 1000));
}

static void *work(void *unused) {
    for (int round = 0; round < 100000; round++) {
        for (int repeat = 0; repeat < 25; repeat++)
            tiny();
        medium();
        held();
    }
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    work(NULL);
    pthread_join(thread, NULL);
    // Each thread allocates far less than the interval, and another frees its block.
    for (int count = 0; count < 8000; count++) {
        void *block;
        pthread_create(&thread, NULL, brief, NULL);
        pthread_join(thread, &block);
        free(block);
    }
    for (int count = 0; count < 10; count++)
        huge();
}
