// A timer's handler jumps out of a loop of calls that fail, and so leave the allocator sound.
#include "probe.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

static sigjmp_buf target;
static volatile size_t huge = SIZE_MAX - 4096;

static void escape(int number) {
    siglongjmp(target, number);
}

SITE void afterwards(void) {
    for (int count = 0; count < 10; count++)
        use(malloc(900));
}

int main(void) {
    void *block = malloc(1);
    signal(SIGALRM, escape);
    for (volatile int round = 0; round < 200; round++) {
        if (sigsetjmp(target, 1) != 0)
            continue;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200}}, NULL);
        for (;;)
            use(realloc(use(block), huge));
    }
    afterwards();
    puts("survived");
}
