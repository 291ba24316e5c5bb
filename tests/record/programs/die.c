// die WAY: keeps 50,000 blocks, then ends without running any exit handler.
#include "probe.h"

#include <signal.h>
#include <sys/resource.h>

SITE void grow(void) {
    for (int count = 0; count < 50000; count++)
        use(malloc(48));
}

// Prints how many blocks fitted.
SITE void exhaust(void) {
    setrlimit(RLIMIT_AS, &(struct rlimit){128 << 20, 128 << 20});
    long count = 0;
    while (use(malloc(1000)))
        count++;
    char line[32];
    CHECK(write(1, line, snprintf(line, sizeof line, "%ld\n", count)) > 0);
}

int main(int count, char **arguments) {
    CHECK(count == 2 && setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    grow();
    if (is(arguments[1], "_exit"))
        _exit(9);
    if (is(arguments[1], "abort"))
        abort();
    if (is(arguments[1], "fault"))
        *(volatile int *)use(NULL) = 1;
    if (is(arguments[1], "limit"))
        exhaust();
    raise(SIGKILL);
}
