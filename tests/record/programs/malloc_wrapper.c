// Wraps malloc and free as debugging libraries do, and passes the calls on to the next definition.
#include "probe.h"

#include <dlfcn.h>

void *malloc(size_t size) {
    static void *(*next)(size_t);
    if (!next)
        next = dlsym(RTLD_NEXT, "malloc");
    return next(size);
}

void free(void *block) {
    static void (*next)(void *);
    if (!next)
        next = dlsym(RTLD_NEXT, "free");
    next(block);
}
