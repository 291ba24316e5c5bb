// Starts a child in a way that is easy to lose track of.
#include "probe.h"

#include <sys/wait.h>

SITE void after_vfork(void) {
    for (int count = 0; count < 1000; count++)
        use(malloc(7));
}

int main(int argc, char **argv) {
    if (is(argv[1], "popen")) // and leaves at once
        _exit(!popen(argv[argc - 1], "w"));
    if (_Fork() == 0) {
        if (vfork() == 0) {
            execl("/bin/true", "true", NULL);
            _exit(1);
        }
        wait(NULL);
        usleep(100000);
        after_vfork();
        _exit(0);
    }
    wait(NULL);
    return 0;
}
