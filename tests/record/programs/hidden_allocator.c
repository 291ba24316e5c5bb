// Has an allocator with mimalloc's names linked into it, beside glibc's. No package ships
// mimalloc as a static library.
#include "probe.h"

#include <sys/mman.h>

SITE void *mi_malloc(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
}

SITE void mi_free(void *block) {
    (void)block;
}

int main(void) {
    mi_free(mi_malloc(100 << 20));
    puts("kept");
}
