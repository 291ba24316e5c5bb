// jemalloc's own entry points.
#include "forms.h"

#include <jemalloc/jemalloc.h>

SITE void try_forms(void) {
    TRY(mallocx(size, 0), dallocx(block, 0));
    TRY(mallocx(size, MALLOCX_ZERO), sdallocx(block, size, 0));
    TRY(malloc(size), dallocx(block, 0));
    TRY_ALIGNED(256, mallocx(size, MALLOCX_ALIGN(256)), free(block));
}

SITE void resize(void) {
    void *block = rallocx(mallocx(100, 0), 5000, 0);
    CHECK(xallocx(block, 5001, 0, 0) >= 5001);
    CHECK(xallocx(block, 1 << 20, 0, 0) < 1 << 20);
}

int main(void) {
    try_forms();
    resize();
}
