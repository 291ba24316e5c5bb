// mimalloc's own entry points.
#include "forms.h"

#include <mimalloc.h>

static const char *text_of(size_t size) {
    static char text[1 << 16];
    memset(text, 'x', size);
    text[size - 1] = '\0';
    return text;
}

SITE void try_forms(void) {
    mi_heap_t *heap = mi_heap_get_default();
    TRY(mi_malloc(size), mi_free(block));
    TRY(mi_malloc(size), free(block));
    TRY(malloc(size), mi_free_size(block, size));
    TRY(mi_zalloc(size), mi_free(block));
    TRY(mi_calloc(size / 2, 2), mi_free(block));
    TRY(mi_mallocn(size / 4, 4), mi_free(block));
    TRY(mi_realloc(NULL, size), mi_free(block));
    TRY(mi_recalloc(NULL, size / 8, 8), mi_free(block));
    TRY(mi_strdup(text_of(size)), mi_free(block));
    TRY(mi_new(size), mi_free(block));
    TRY(mi_new_n(size / 2, 2), mi_free(block));
    TRY(mi_heap_malloc(heap, size), mi_free(block));
    TRY(mi_heap_calloc(heap, size / 2, 2), mi_free(block));
    TRY(mi_heap_realloc(heap, NULL, size), mi_free(block));
    TRY_ALIGNED(256, mi_malloc_aligned(size, 256), mi_free_aligned(block, 256));
    TRY_ALIGNED(256, mi_heap_zalloc_aligned(heap, size, 256), mi_free(block));
    TRY_ALIGNED(64, THROUGH(mi_posix_memalign, 64), mi_free(block));
}

SITE void fill_and_destroy(void) {
    mi_heap_t *heap = mi_heap_new();
    for (int count = 0; count < 100; count++)
        use(mi_heap_malloc(heap, 72));
    mi_heap_destroy(heap);
}

int main(void) {
    try_forms();
    fill_and_destroy();
}
