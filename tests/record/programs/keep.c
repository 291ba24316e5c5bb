// keep [STATUS]: keeps 7 blocks of 1,000 bytes and frees 3 more.
#include "probe.h"

SITE void keep(void) {
    for (int count = 0; count < 10; count++) {
        void *block = use(malloc(1000));
        if (count >= 7)
            free(block);
    }
}

int main(int count, char **arguments) {
    keep();
    puts("kept");
    return count > 1 ? atoi(arguments[1]) : 0;
}
