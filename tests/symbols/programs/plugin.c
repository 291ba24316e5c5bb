// A library with one function, which the build names with -DNAME, and one block of -DSIZE bytes.
#include <stdlib.h>

void *volatile plugin_block;

__attribute__((noinline)) static void NAME(void) {
    plugin_block = malloc(SIZE); // plugin allocates
}

void plugin_run(void) {
    NAME();
    plugin_block = NULL;
}
