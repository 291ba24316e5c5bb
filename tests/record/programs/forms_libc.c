// The other names under which glibc exports its allocator.
#include "forms.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

SITE void try_forms(void) {
    TRY(__libc_malloc(size), free(block));
    TRY(malloc(size), __libc_free(block));
    TRY(__libc_calloc(2, size / 2), __libc_free(block));
    TRY(__libc_realloc(NULL, size), __libc_free(block));
    TRY_ALIGNED(64, __libc_memalign(64, size), __libc_free(block));
}

int main(void) {
    try_forms();
}
