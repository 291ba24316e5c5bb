// Allocates at the end of random paths through four functions. A block's size spells its path.
// Two of them have frames of one size, and are taken most, so that most stacks have one shape.
#include "probe.h"

#include <alloca.h>

SITE void choose(unsigned path, unsigned size);

SITE void plain(unsigned path, unsigned size) {
    choose(path, size);
    use(NULL);
}

SITE void twin(unsigned path, unsigned size) {
    choose(path, size);
    use(NULL);
}

SITE void wide(unsigned path, unsigned size) {
    char room[64];
    choose(path, size);
    use(room);
}

SITE void variable(unsigned path, unsigned size) {
    use(alloca(size % 3 * 16));
    choose(path, size);
    use(NULL);
}

SITE void choose(unsigned path, unsigned size) {
    static void (*const ways[])(unsigned, unsigned) = {plain, twin, wide, variable};
    if (path == 1)
        free(use(malloc(size)));
    else
        ways[path % 4](path / 4, size);
    use(NULL);
}

int main(void) {
    for (int round = 0; round < 20000; round++) {
        unsigned path = 1;
        for (int depth = random() % 50 ? 0 : 1; depth < 5; depth++)
            path = path * 4 + (unsigned)(random() % 40 ? random() % 2 : random() % 4);
        choose(path, path);
    }
}
