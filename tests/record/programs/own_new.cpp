// A program that replaces operator new must go on getting the calls of its libraries.
#include "probe.h"

#include <string>

static int calls;

SITE void *operator new(size_t size) {
    calls++;
    return malloc(size);
}

SITE void operator delete(void *block) noexcept {
    free(block);
}

SITE void keep() {
    use(new char[301]);
    delete[] static_cast<char *>(use(new char[302]));
}

int main() {
    keep();
    printf("%d\n", calls);
}
