// Leaves a grandchild in a session of its own, which allocates once its input has ended.
#include "probe.h"

SITE void in_daemon(void) {
    use(malloc(4321));
}

int main(void) {
    if (fork() != 0)
        return 3;
    CHECK(setsid() > 0 && chdir("/") == 0);
    if (fork() != 0)
        return 0;
    for (int descriptor = 1; descriptor < 1024; descriptor++)
        close(descriptor);
    char letter;
    while (read(0, &letter, 1) > 0) {
    }
    in_daemon();
}
