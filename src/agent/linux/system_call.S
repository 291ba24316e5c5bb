// Stands for the C library's `syscall`. Calls that are not recorded go on without a frame: they may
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
    cmp $512, %edi // the size of the table
    jae 2f
    mov %edi, %eax
    lea io_hooks_wanted(%rip), %r11
    cmpb $0, (%r11, %rax)
    jne 3f
2:  jmp *mappings_original_syscall(%rip)
1:  mov %edi, %edi
    jmp mappings_syscall
3:  mov %edi, %edi
    jmp io_hooks_syscall
    .cfi_endproc
    .size mappings_sort_syscall, . - mappings_sort_syscall

    .section .note.GNU-stack, "", @progbits
