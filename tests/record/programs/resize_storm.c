// Resizes blocks while a timer's handler maps memory, and so interrupts the agent. Frees them all.
#include "probe.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

enum {
    BLOCKS = 300000
};

static void *blocks[BLOCKS];

static void on_alarm(int number) {
    (void)number;
    munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANON, -1, 0), 4096);
}

SITE void make(void) {
    for (int index = 0; index < BLOCKS; index++)
        blocks[index] = malloc(24);
}

int main(void) {
    make();
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (int index = 0; index < BLOCKS; index++)
        blocks[index] = realloc(blocks[index], 200);
    for (int index = 0; index < BLOCKS; index++)
        free(blocks[index]);
}
