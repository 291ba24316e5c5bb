// Allocates from a constructor and a destructor, and clears the environment before main.
#include "probe.h"

#include <dlfcn.h>

static void *held;

__attribute__((constructor)) SITE static void before_main() {
    use(calloc(1, 401));
    use(new char[402]);
    held = malloc(403);
}

__attribute__((constructor)) static void disturb() {
    CHECK(dlsym(RTLD_NEXT, "malloc") && !dlsym(RTLD_DEFAULT, "no such symbol"));
    clearenv();
}

__attribute__((destructor)) SITE static void after_main() {
    free(held);
    use(malloc(404));
}
