// A coroutine inherits a frame pointer into the stack of another, which is then unmapped. It
// allocates under generated code that leaves that register alone. Then the main stack does so too,
// where the register belongs to a frame further out.
#include "probe.h"

#include <sys/mman.h>
#include <ucontext.h>

enum {
    STACK = 64 << 10
};

static ucontext_t home, heir, maker;
static char *stacks;
static void (*generated)(void (*callee)(void));

SITE void in_heir(void) {
    use(malloc(20));
}

SITE void under_stub(void) {
    use(malloc(30));
}

static void prepare(ucontext_t *context, char *stack) {
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    context->uc_link = &home;
}

SITE void make_heir(void) {
    use(__builtin_frame_address(0));
    use(malloc(10));
    getcontext(&heir);
    prepare(&heir, stacks);
    makecontext(&heir, (void (*)(void))generated, 0);
    heir.uc_mcontext.gregs[REG_RDI] = (greg_t)in_heir;
}

SITE void with_frame_pointer(void) {
    use(__builtin_frame_address(0));
    generated(under_stub);
    use(NULL);
}

int main(void) {
    static const unsigned char calls_argument[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    memcpy(code, calls_argument, sizeof calls_argument);
    CHECK(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
    generated = (void (*)(void (*)(void)))code;
    stacks = mmap(NULL, 2 * STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    getcontext(&maker);
    prepare(&maker, stacks + STACK);
    makecontext(&maker, make_heir, 0);
    swapcontext(&home, &maker);
    munmap(stacks + STACK, STACK);
    swapcontext(&home, &heir);
    with_frame_pointer();
}
