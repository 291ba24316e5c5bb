// Allocates on a stack of its own, whose top holds a stale return address and lies below memory
// that cannot be read. For x64.
#include "site.h"

enum {
    STACK_SIZE = 1 << 16,
    FENCE_SIZE = 1 << 20
};

SITE void on_own_stack(void) {
    held(malloc(64));
}

// Each `stale_` label is a return address in a function whose frame would lie in the fence.
// call_with_junk(top, stale, junk) calls on_own_stack, with `junk` in bp and r13.
extern const char stale_large[], stale_bp[], stale_r13[], stale_saved[];
void call_with_junk(void *top, const void *stale, void *junk);
__asm__(".text\n"
        ".seh_proc large\nlarge:\nsub $4008, %rsp\n.seh_stackalloc 4008\n.seh_endprologue\n"
        "call *%rcx\nstale_large:\nnop\nud2\n.seh_endproc\n"
        ".seh_proc by_bp\nby_bp:\npush %rbp\n.seh_pushreg %rbp\nmov %rsp, %rbp\n"
        ".seh_setframe %rbp, 0\n.seh_endprologue\ncall *%rcx\nstale_bp:\nnop\nud2\n.seh_endproc\n"
        ".seh_proc by_r13\nby_r13:\npush %r13\n.seh_pushreg %r13\nmov %rsp, %r13\n"
        ".seh_setframe %r13, 0\n.seh_endprologue\ncall *%rcx\nstale_r13:\nnop\nud2\n.seh_endproc\n"
        ".seh_proc saved\nsaved:\nmov %rbp, 4000(%rsp)\n.seh_savereg %rbp, 4000\n.seh_endprologue\n"
        "call *%rcx\nstale_saved:\nnop\nud2\n.seh_endproc\n"
        ".seh_proc entry\nentry:\nsub $40, %rsp\n.seh_stackalloc 40\n.seh_endprologue\n"
        "call on_own_stack\nmov %rbx, %rsp\npop %r13\npop %rbp\npop %rbx\nret\n.seh_endproc\n"
        "call_with_junk:\npush %rbx\npush %rbp\npush %r13\nmov %rsp, %rbx\nlea -64(%rcx), %rsp\n"
        "push %rdx\nmov %r8, %rbp\nmov %r8, %r13\njmp entry\n");

int main(void) {
    char *stack = held(VirtualAlloc(NULL, STACK_SIZE + FENCE_SIZE, MEM_RESERVE, PAGE_NOACCESS));
    held(VirtualAlloc(stack, STACK_SIZE, MEM_COMMIT, PAGE_READWRITE));
    const char *stale[] = {stale_large, stale_bp, stale_r13, stale_saved};
    for (int index = 0; index < 4; index++)
        call_with_junk(stack + STACK_SIZE, stale[index], stack + STACK_SIZE + FENCE_SIZE / 2);
}
