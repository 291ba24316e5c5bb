// Steps through hooked functions, and allocates in the handler wherever it stands outside every
// module: in a hook's own code.
#include "probe.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <x86intrin.h>

SITE void in_handler(int number, siginfo_t *details, void *context) {
    if (!dladdr((void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], &(Dl_info){0}))
        use(malloc(77));
}

SITE void toggle_stepping(void) {
    __writeeflags(__readeflags() ^ 0x100);
}

SITE void stepped(void) {
    munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANON, -1, 0), 1);
    free(use(calloc(1, 1)));
}

int main(void) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = in_handler, .sa_flags = SA_SIGINFO},
              NULL);
    stepped();
    toggle_stepping();
    stepped();
    toggle_stepping();
}
