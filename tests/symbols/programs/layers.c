// Allocates through functions that are inlined from other files. Linked with helper.c.
#include "middle.h"

#include <stdio.h>

int helper_sum(int count);

void *volatile kept;

__attribute__((noinline)) void outer(size_t size) {
    kept = middle(size * 2); // outer calls
}

__attribute__((cold, noinline)) void complain(int count) {
    fprintf(stderr, "too many: %d\n", count);
}

// gcc makes a clone of this for its one `factor`, with a cold part.
static __attribute__((noinline)) int scaled(int count, int factor) {
    if (count > 1000) {
        complain(count);
        abort();
    }
    return helper_sum(count) * factor;
}

int main(int count, char **words) {
    outer((size_t)count);
    return words[0] && scaled(count, 7) == 1;
}
