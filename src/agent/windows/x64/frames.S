// frames_call(first, second, use): see agent/windows/frames.h.
    .text
    .globl frames_call
    .seh_proc frames_call
frames_call:
    push %rbp
    .seh_pushreg %rbp
    sub $32, %rsp
    .seh_stackalloc 32
    .seh_endprologue
    mov %r8, %rax
    lea 32(%rsp), %r8
    call *%rax
    nop // a return address at an epilogue would mislead the system's unwinder
    add $32, %rsp
    pop %rbp
    ret
    .seh_endproc
