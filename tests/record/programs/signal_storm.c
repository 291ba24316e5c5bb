// A timer's handler allocates while the program does, so it often interrupts the agent.
// The two use different lists of glibc's thread cache, which makes that safe. Prints their counts.
#include "probe.h"

#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t ticks;

SITE void on_tick(int number) {
    (void)number;
    free(use(malloc(800)));
    ticks++;
}

SITE void churn(void) {
    free(use(malloc(40)));
}

int main(void) {
    on_tick(0);
    churn();
    signal(SIGALRM, on_tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    long rounds = 1;
    for (; ticks < 1000; rounds++)
        churn();
    signal(SIGALRM, SIG_IGN);
    printf("%d %ld\n", ticks, rounds);
}
