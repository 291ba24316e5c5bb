// signal_frames same|alternate: allocates in the handlers of a raised signal and of a fault.
#include "probe.h"

#include <signal.h>
#include <sys/mman.h>

static char *page;

SITE void on_signal(int number) {
    use(malloc(700));
    if (number == SIGUSR1)
        raise(SIGUSR2);
    if (number == SIGSEGV)
        mprotect(page, 4096, PROT_WRITE);
}

SITE void raises(void) {
    raise(SIGUSR1);
}

// The fault is at the function's first instruction, where the address before it is another's.
SITE void faults(char *place) {
    *place = 1;
}

int main(int count, char **arguments) {
    stack_t stack = {.ss_size = 64 << 10};
    stack.ss_sp = mmap(NULL, stack.ss_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    CHECK(count == 2 && sigaltstack(&stack, NULL) == 0);
    struct sigaction action = {.sa_handler = on_signal};
    action.sa_flags = is(arguments[1], "alternate") ? SA_ONSTACK : 0;
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    for (int round = 0; round < 10; round++) {
        page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
        raises();
        faults(page);
    }
}
