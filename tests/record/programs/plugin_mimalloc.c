// Brings an allocator into a program that goes on using glibc's.
#include <mimalloc.h>

void *plugin_allocate(size_t size) {
    return mi_malloc(size);
}

void plugin_free(void *block) {
    mi_free(block);
}
