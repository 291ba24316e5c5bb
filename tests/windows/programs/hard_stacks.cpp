// Allocates under every kind of frame.
#include "site.h"

#include <malloc.h>

extern "C" {
SITE void allocate() {
    held(malloc(64));
}

SITE void with_alloca(int size) {
    held(alloca(size));
    allocate();
}

SITE void with_large_frame() {
    char room[300000];
    held(room);
    allocate();
}

SITE void with_aligned_frame() {
    alignas(256) char room[256];
    held(room);
    with_alloca(100);
}

SITE void recurse(int depth) {
    depth > 0 ? recurse(depth - 1) : allocate();
}

SITE void deep() {
    recurse(5000);
}

SITE void too_deep() {
    recurse(9000);
}

SITE void thrower() {
    struct Cleaner {
        ~Cleaner() {
            allocate();
        }
    } cleaner;
    throw 1;
}

SITE LONG WINAPI in_handler(EXCEPTION_POINTERS *exception) {
    if (exception->ExceptionRecord->ExceptionCode != 0xe0001234)
        return EXCEPTION_CONTINUE_SEARCH;
    allocate();
    return EXCEPTION_CONTINUE_EXECUTION;
}

SITE void WINAPI in_fiber(void *home) {
    allocate();
    SwitchToFiber(home);
}

SITE DWORD WINAPI in_thread(void *) {
    allocate();
    return 0;
}

#ifdef _WIN64
// Frames as Microsoft's compiler makes them: bp saved in the home space, a frame register other
// than bp, and a second part whose unwind information is chained to that of the first.
void with_home_space(void (*)()), with_other_register(void (*)()), with_chain(void (*)());
__asm__(
    ".text\n"
    ".globl with_home_space\n.def with_home_space; .scl 2; .type 32; .endef\n"
    ".seh_proc with_home_space\nwith_home_space:\n"
    "mov %rbp, 16(%rsp)\nsub $40, %rsp\n.seh_stackalloc 40\n.seh_savereg %rbp, 56\n"
    ".seh_endprologue\nmov $7, %ebp\ncall *%rcx\nmov 56(%rsp), %rbp\nadd $40, %rsp\nret\n"
    ".seh_endproc\n"
    ".globl with_other_register\n.def with_other_register; .scl 2; .type 32; .endef\n"
    ".seh_proc with_other_register\nwith_other_register:\n"
    "push %r13\n.seh_pushreg %r13\nmov %rsp, %r13\n.seh_setframe %r13, 0\n.seh_endprologue\n"
    "sub $160, %rsp\ncall *%rcx\nnop\nlea 0(%r13), %rsp\npop %r13\nret\n.seh_endproc\n"
    ".globl with_chain\n.def with_chain; .scl 2; .type 32; .endef\n"
    "with_chain:\nsub $56, %rsp\n"
    ".Lsecond:\nmov %rbp, 40(%rsp)\nmov $7, %ebp\ncall *%rcx\nmov 40(%rsp), %rbp\n"
    "add $56, %rsp\nret\n.Lend:\n"
    ".section .xdata\n.balign 4\n"
    ".Lfirst_info: .byte 1, 4, 1, 0, 4, 0x62, 0, 0\n"
    ".Lsecond_info: .byte 0x21, 5, 2, 0, 5, 0x54, 5, 0\n.rva with_chain, .Lsecond, .Lfirst_info\n"
    ".section .pdata\n.balign 4\n"
    ".rva with_chain, .Lsecond, .Lfirst_info\n.rva .Lsecond, .Lend, .Lsecond_info\n.text\n");

// sub rsp, 40; call rcx; nop; add rsp, 40; ret; and then its unwind information.
SITE void with_generated(bool has_table) {
    static const unsigned char code[] = {0x48, 0x83, 0xec, 40, 0xff, 0xd1, 0x90, 0x48, 0x83, 0xc4,
                                         40,   0xc3, 1,    4,  1,    0,    4,    0x42, 0,    0};
    static RUNTIME_FUNCTION table = {0, 12, 12};
    void *page = held(VirtualAlloc(NULL, 4096, MEM_COMMIT, PAGE_EXECUTE_READWRITE));
    memcpy(page, code, sizeof code);
    REQUIRE(!has_table || RtlAddFunctionTable(&table, 1, (DWORD64)page));
    ((void (*)(void (*)()))page)(allocate);
}

SITE void with_foreign_frames(int size) {
    held(alloca(size));
    with_home_space(allocate);
    with_other_register(allocate);
    with_chain(allocate);
    with_generated(true);
    with_generated(false);
}
#endif
}

int main() {
    for (int round = 0; round < 2; round++) {
        with_alloca(1000 * (round + 1));
        with_large_frame();
        with_aligned_frame();
#ifdef _WIN64
        with_foreign_frames(100 * (round + 1));
#endif
    }
    deep();
    too_deep();
    try {
        thrower();
    } catch (int) {
    }
    AddVectoredExceptionHandler(1, in_handler);
    RaiseException(0xe0001234, 0, 0, NULL);
    SwitchToFiber(CreateFiber(0, in_fiber, ConvertThreadToFiber(NULL)));
    join_thread(CreateThread(NULL, 0, in_thread, NULL, 0, NULL));
}
