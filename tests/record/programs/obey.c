// Prints its id, then follows lines of the form COMMAND NUMBER and answers each with "done".
#include "probe.h"

#include <signal.h>
#include <sys/mman.h>

SITE void keep(long count) {
    while (count-- > 0)
        use(malloc(100));
}

// The sizes are random, so that the tape cannot be compressed to nothing.
SITE void churn(long count) {
    while (count-- > 0)
        free(use(malloc(1 + (size_t)random() % 1000)));
}

SITE void spike(long size) {
    free(use(malloc(size)));
}

static void on_signal(int number) {
    char line[] = {'g', 'o', 't', ' ', '0' + number / 10, '0' + number % 10, '\n'};
    CHECK(write(1, line, sizeof line) == sizeof line);
}

int main(void) {
    dprintf(1, "%d\n", getpid());
    char command[16];
    void *touched = NULL;
    for (long number; scanf("%15s %ld", command, &number) == 2; dprintf(1, "done\n")) {
        if (is(command, "keep"))
            keep(number);
        else if (is(command, "churn"))
            churn(number);
        else if (is(command, "spike"))
            spike(number);
        else if (is(command, "untouch"))
            munmap(touched, number);
        else if (is(command, "catch"))
            signal(number, on_signal);
        else if (is(command, "touch"))
            touched = mmap(NULL, number, PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_POPULATE, -1, 0);
        else
            return number;
    }
}
