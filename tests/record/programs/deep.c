// deep DEPTH...: for each DEPTH, keeps a block of that size under that many calls of descend.
#include "probe.h"

SITE void descend(size_t left, size_t size) {
    if (left > 1)
        descend(left - 1, size);
    else
        use(malloc(size));
}

int main(int count, char **arguments) {
    for (int index = 1; index < count; index++)
        descend(atol(arguments[index]), atol(arguments[index]));
}
