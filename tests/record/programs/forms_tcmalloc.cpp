// tcmalloc's own entry points.
#include "forms.h"

#include <gperftools/tcmalloc.h>

SITE void try_forms() {
    const std::align_val_t wide{128};
    const std::nothrow_t &quiet = std::nothrow;
    TRY(tc_malloc(size), tc_free(block));
    TRY(tc_malloc(size), free(block));
    TRY(malloc(size), tc_free_sized(block, size));
    TRY(tc_malloc_skip_new_handler(size), tc_cfree(block));
    TRY(tc_calloc(size / 2, 2), tc_free(block));
    TRY(tc_realloc(nullptr, size), tc_free(block));
    TRY_ALIGNED(64, tc_memalign(64, size), tc_free(block));
    TRY_ALIGNED(64, THROUGH(tc_posix_memalign, 64), tc_free(block));
    TRY_ALIGNED(4096, tc_valloc(size), tc_free(block));
    TRY(tc_new(size), tc_delete(block));
    TRY(tc_new(size), tc_delete_sized(block, size));
    TRY(tc_new_nothrow(size, quiet), tc_delete_nothrow(block, quiet));
    TRY(tc_newarray(size), tc_deletearray(block));
    TRY(tc_newarray_nothrow(size, quiet), tc_deletearray_sized(block, size));
    TRY_ALIGNED(128, tc_new_aligned(size, wide), tc_delete_aligned(block, wide));
    TRY_ALIGNED(128, tc_newarray_aligned(size, wide), tc_deletearray_aligned(block, wide));
}

int main() {
    try_forms();
}
