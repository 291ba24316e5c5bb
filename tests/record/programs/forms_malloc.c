// Each function of the malloc family.
#include "forms.h"

#include <malloc.h>

SITE void try_forms(void) {
    void *(*volatile through_pointer)(size_t) = malloc;
    TRY(malloc(size), free(block));
    TRY(through_pointer(size), free(block));
    TRY(calloc(size / 4, 4), free(block));
    TRY(realloc(NULL, size), free(block));
    TRY(reallocarray(NULL, size / 8, 8), free(block));
    TRY_ALIGNED(64, memalign(64, size), free(block));
    TRY_ALIGNED(128, aligned_alloc(128, size), free(block));
    TRY_ALIGNED(512, THROUGH(posix_memalign, 512), free(block));
    TRY_ALIGNED(4096, valloc(size), free(block));
#ifndef WITHOUT_PVALLOC
    TRY_SIZED((size + 4095) / 4096 * 4096, 4096, pvalloc(size), free(block));
#endif
}

int main(void) {
    try_forms();
}
