// Stands for the C library's `syscall`. Calls that map nothing go on without a frame: they may
// wait for ever, return twice or switch stacks.
#include <sys/syscall.h>

    .text
    .globl mappings_sort_syscall
    .hidden mappings_sort_syscall
    .type mappings_sort_syscall, @function
mappings_sort_syscall:
    .cfi_startproc
    endbr64
    .irp number, SYS_mmap, SYS_munmap, SYS_mremap, SYS_brk
    cmp $\number, %edi
    je 1f
    .endr
    jmp *mappings_original_syscall(%rip)
1:  mov %edi, %edi
    jmp mappings_syscall
    .cfi_endproc
    .size mappings_sort_syscall, . - mappings_sort_syscall

    .section .note.GNU-stack, "", @progbits
