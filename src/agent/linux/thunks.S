// Thunk N passes its six register arguments, N and its frame to bindings_call.
#include "agent/linux/thunks.h"

    .text
    .globl thunks
    .hidden thunks
    .type thunks, @function
    .balign THUNK_SIZE
thunks:
    .cfi_startproc
    .set number, 0
    .rept THUNK_COUNT
    endbr64
    mov $number, %r11d
    jmp 1f
    .balign THUNK_SIZE
    .set number, number + 1
    .endr
1:  push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push %r9
    push %r8
    push %rcx
    push %rdx
    push %rsi
    push %rdi
    mov %rsp, %rdi
    and $-16, %rsp // a compiler that knows the callee may have left it unaligned
    mov %r11d, %esi
    mov %rbp, %rdx
    call bindings_call
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size thunks, . - thunks

    .section .note.GNU-stack, "", @progbits
