#include <stdlib.h>

static inline __attribute__((always_inline)) void *inner(size_t size) {
    char *block = malloc(size); // inner allocates
    block[0] = 1;
    return block;
}
