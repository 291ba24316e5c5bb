// An allocator with mimalloc's names and ways of calling itself, over mmap. No package ships
// mimalloc as a static library.
#include "probe.h"

#include <sys/mman.h>

SITE void *_mi_os_alloc(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
}

SITE void *_mi_malloc_generic(size_t size) {
    size_t *start = _mi_os_alloc(size + 64);
    *start = size + 64;
    return start + 8;
}

SITE void *mi_heap_malloc(void *heap, size_t size) {
    return _mi_malloc_generic(size);
}

SITE void *mi_malloc(size_t size) {
    return mi_heap_malloc(NULL, size);
}

SITE void mi_free(void *block) {
    if (block)
        munmap((size_t *)block - 8, ((size_t *)block)[-8]);
}

SITE static void *move(void *old, size_t size) {
    void *block = mi_heap_malloc(NULL, size);
    mi_free(old);
    return block;
}

SITE void *mi_realloc(void *old, size_t size) {
    return move(old, size);
}

// A way in that is not an entry point, as operator new has after its new_handler.
SITE static void *try_again(size_t size) {
    return mi_malloc(size);
}

SITE void *mi_new(size_t size) {
    return try_again(size);
}

// As in a build for size: two bytes, with no padding around them.
__asm__(".pushsection .text.tight, \"ax\"; .fill 16, 1, 0xf8\n"
        ".type mi_free_size, @function; mi_free_size: jmp 1f; .size mi_free_size, 2\n"
        ".type mi_free_aligned, @function; mi_free_aligned: 1: jmp mi_free\n"
        ".size mi_free_aligned, . - mi_free_aligned; .popsection");
void mi_free_size(void *block, size_t size);

#ifdef WITH_A_LOOP
__asm__(".type mi_cfree, @function; mi_cfree: nop; 1: dec %edi; jg 1b; ret;"
        ".size mi_cfree, . - mi_cfree");
#endif

SITE void keep(void) {
    mi_free_size(mi_malloc(1), 1);
    mi_realloc(mi_malloc(20), 300);
    mi_new(4000);
}

SITE void plain(void) {
    use(malloc(50000));
}

int main(void) {
    keep();
    plain();
}
