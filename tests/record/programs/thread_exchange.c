// Threads free and resize each other's blocks, so addresses pass quickly between them.
#include "probe.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>

static _Atomic(void *) slots[16];

SITE void *exchange(void *unused) {
    for (unsigned round = 0; round < 100000; round++) {
        void *other = atomic_exchange(&slots[round * 7 % 16], malloc(2000));
        free(use(realloc(other, 3000)));
    }
    return unused;
}

int main(void) {
    mallopt(M_ARENA_MAX, 1);
    pthread_t threads[4];
    for (int index = 0; index < 4; index++)
        pthread_create(&threads[index], NULL, exchange, NULL);
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], NULL);
}
