// Prints the room that the allocator gives for 100 bytes.
#include "probe.h"

#include <malloc.h>

int main(void) {
    printf("%zu\n", malloc_usable_size(malloc(100)));
}
