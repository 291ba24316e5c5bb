// Stacks that agree in their inner frames and stack pointers, and differ further out.
// Frames of variable size and with wide alignment need the frame pointer or an expression.
#include "probe.h"

#include <alloca.h>

SITE void leaf(size_t size) {
    use(malloc(size));
}

SITE void variable(size_t size, size_t room) {
    use(alloca(room));
    leaf(size);
}

SITE void realigned(size_t size, size_t room) {
    _Alignas(128) char wide[128];
    use(wide);
    use(alloca(room));
    variable(size, 512 - room);
}

SITE void left(size_t room) {
    realigned(11, room);
    variable(11, room);
}

SITE void right(size_t room) {
    realigned(13, room);
    variable(13, room);
}

int main(void) {
    for (size_t round = 0; round < 1000; round++) {
        left(round * 16 % 512);
        right(round * 16 % 512);
    }
}
