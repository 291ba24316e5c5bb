// Allocates before any constructor, and has a getenv that nothing else may call.
#include "probe.h"

SITE static void before_constructors(void) {
    use(malloc(405));
}

__attribute__((section(".preinit_array"), used)) static void (*entry)(void) = before_constructors;

char *getenv(const char *name) {
    CHECK(!strstr(name, "HEAPTAPE") && !strstr(name, "PRELOAD"));
    return NULL;
}

SITE static void at_exit(void) {
    use(malloc(406));
}

int main(void) {
    return atexit(at_exit);
}
