// Allocates on small stacks that are full of junk, lie between guard pages and are then unmapped.
#include "probe.h"

#include <sys/mman.h>
#include <ucontext.h>

enum {
    PAGE = 4096,
    STACK = 2 * PAGE
};

static ucontext_t home, fiber;

SITE void on_fiber(void) {
    for (int round = 0; round < 5; round++) {
        use(malloc(901));
        swapcontext(&fiber, &home);
    }
}

SITE void at_home(void) {
    use(malloc(902));
}

int main(void) {
    for (int count = 0; count < 20; count++) {
        char *region = mmap(NULL, STACK + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
        void **stack = (void **)(region + PAGE);
        CHECK(mprotect(stack, STACK, PROT_READ | PROT_WRITE) == 0);
        for (size_t index = 0; index < STACK / sizeof *stack; index++)
            stack[index] = index % 2 ? (char *)at_home + 9 : region + STACK + PAGE;
        getcontext(&fiber);
        fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
        makecontext(&fiber, on_fiber, 0);
        for (int round = 0; round < 5; round++) {
            swapcontext(&home, &fiber);
            at_home();
        }
        CHECK(mmap(stack, STACK, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0) == stack);
    }
}
