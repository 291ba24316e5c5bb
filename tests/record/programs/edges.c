// Calls that fail, that ask for nothing, or that must leave errno alone.
#include "probe.h"

#include <malloc.h>

static volatile size_t huge = SIZE_MAX - 4096;

#define FAILS(call) CHECK((errno = 0, !use(call)) && errno == ENOMEM)

SITE void fail_to_allocate(void) {
    FAILS(malloc(huge));
    FAILS(calloc(huge / 2, 4));
    FAILS(realloc(NULL, huge));
    FAILS(memalign(64, huge));
    void *untouched = &untouched;
    CHECK(posix_memalign(&untouched, 3, 10) == EINVAL && untouched == &untouched);
    CHECK(posix_memalign(&untouched, 64, huge) == ENOMEM && untouched == &untouched);
}

SITE void fail_to_resize(void) {
    void *block = malloc(101);
    FAILS(realloc(use(block), huge));
    FAILS(reallocarray(use(block), huge / 2, 4));
    // The product wraps around to 0, which must not pass for a request to free.
    FAILS(reallocarray(use(block), (huge & 1) + (1UL << 32), 1UL << 32));
}

SITE void resize_to_nothing(void) {
    CHECK(!realloc(malloc(102), 0));
}

SITE void resize_both_ways(void) {
    use(realloc(realloc(realloc(malloc(1000), 10), 1 << 20), 103));
}

SITE void ask_for_nothing(void) {
    free(use(NULL));
    CHECK(use(malloc(0)) && use(calloc(0, 8)));
}

// Enough calls to fill a ring and wait for the collector.
SITE void keep_errno(void) {
    free(use(malloc(24)));
    for (int count = 1; count < 300000; count++) {
        errno = count;
        free(use(malloc(24)));
        CHECK(errno == count);
    }
}

int main(void) {
    CHECK(errno == 0);
    fail_to_allocate();
    fail_to_resize();
    resize_to_nothing();
    resize_both_ways();
    ask_for_nothing();
    keep_errno();
}
