// Replaces only the plain operator new and delete. The runtime's other forms then call these.
#include "probe.h"

SITE void *operator new(size_t size) {
    return malloc(size);
}

SITE void operator delete(void *block) noexcept {
    free(block);
}
