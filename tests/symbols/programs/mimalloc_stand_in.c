// Debian has no static mimalloc. This has its entry point, and the test supplies one of its
// messages as MESSAGE, taken from the shared library.
#include <stdio.h>
#include <stdlib.h>

void *mi_malloc(size_t size) {
    void *block = malloc(size);
    if (!block)
        fputs(MESSAGE, stderr);
    return block;
}
