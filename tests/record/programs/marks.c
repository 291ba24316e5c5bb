/* Allocates 1, 2 and 3 blocks around two marks. As a library it does so while it is loaded; as a
 * program it then loads the library that it is given. It is valid C89 and C++. */
#include <heaptape/annotate.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static void *volatile kept;

static void keep(int count) {
    while (count-- > 0)
        kept = malloc(1000);
}

static void work(const char *first, const char *second) {
    keep(1);
    heaptape_mark(first);
    keep(2);
    heaptape_mark(second);
    keep(3);
}

#ifdef LIBRARY
__attribute__((constructor)) static void on_load(void) {
    work("loading", "loaded");
}
#else
int main(int argc, char **argv) {
    static char longest[2000];
    work("twice", "twice");
    heaptape_mark(NULL);
    heaptape_mark((char *)memset(longest, 'x', sizeof longest - 1));
    return argc > 1 && !dlopen(argv[1], RTLD_NOW);
}
#endif
