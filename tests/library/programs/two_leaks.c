// Leaks 3 blocks of 100 bytes and 1 of 5,000, and frees 1 of 64.
#include <stdlib.h>

static void *volatile block;

static void small(void) {
    block = malloc(100);
}

static void large(void) {
    block = malloc(5000);
}

int main(void) {
    for (int round = 0; round < 3; round++)
        small();
    large();
    block = malloc(64);
    free(block);
    return 0;
}
