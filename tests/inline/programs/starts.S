// Functions that start in every way that matters to a hook, in both widths. Each takes a number
// in ARGUMENT, and each is followed by its size.
#ifdef __x86_64__
#define ARGUMENT %edi
#define DATA(name) name(%rip)
#define AX %rax
#define BX %rbx
#define BP %rbp
#define SP %rsp
#else
#define ARGUMENT %ecx
#define DATA(name) name
#define AX %eax
#define BX %ebx
#define BP %ebp
#define SP %esp
#endif

// No padding comes before or after a function unless it says so.
.macro begin name, offset=0
    .balign 16, 0xf8
    .fill 16 + \offset, 1, 0xf8
    .globl \name
\name:
.endm

.macro finish name
1234:
    .pushsection .data
    .globl \name\()_size
\name\()_size: .long 1234b - \name
    .popsection
.endm

    .data
seven: .long 7
helper_address: .dc.a helper

    .text
helper:
    mov ARGUMENT, %eax
    add $100, %eax
    ret

begin long_first
    mov $5, %eax
    add ARGUMENT, %eax
    ret
finish long_first

begin across_words, 6
    mov $5, %eax
    add ARGUMENT, %eax
    ret
finish across_words

begin pushes
    push BX
    push BP
    mov ARGUMENT, %eax
    add %eax, %eax
    pop BP
    pop BX
    ret
finish pushes

begin padding_after
    mov ARGUMENT, %eax
    add %eax, %eax
    add %eax, %eax
    ret
finish padding_after
    .balign 16, 0xcc

    .fill 26, 1, 0xf8
    ret
    .fill 5, 1, 0x90
    .globl padding_before
padding_before:
    mov %edi, %edi
    push BP
    mov SP, BP
    mov ARGUMENT, %eax
    pop BP
    ret
finish padding_before

begin tiny_with_padding
    mov ARGUMENT, %eax
    ret
finish tiny_with_padding
    .balign 16, 0xcc

begin reads_data
    imul $3, DATA(seven), %eax
    add ARGUMENT, %eax
    ret
finish reads_data

begin branches
    test ARGUMENT, ARGUMENT
    jz 1f
    mov $1, %eax
    ret
1:  mov $2, %eax
    ret
finish branches

begin jumps
    jmp helper
finish jumps

begin jumps_through
    jmp *DATA(helper_address)
finish jumps_through

begin calls
    push BX
    call helper
    pop BX
    ret
finish calls

begin calls_through
    push BX
    call *DATA(helper_address)
    pop BX
    ret
finish calls_through

begin finds_itself
    call 1f
1:  pop AX
    ret
finish finds_itself

begin loops_past_a_short_jump
    xor %eax, %eax
1:  add $3, %eax
    dec ARGUMENT
    jns 1b
    ret
finish loops_past_a_short_jump
    .balign 16, 0xcc

begin tiny
    mov ARGUMENT, %eax
    ret
finish tiny

begin loops
    xor %eax, %eax
1:  add $3, %eax
    dec ARGUMENT
    jns 1b
    ret
finish loops

begin loops_to_start
2:  mov $9, %eax
    dec ARGUMENT
    jns 2b
    ret
finish loops_to_start

begin counts_down
    mov ARGUMENT, %ecx
    jecxz 1f
    mov $4, %ecx
1:  mov %ecx, %eax
    ret
finish counts_down

begin unknown
    mov $5, %eax
    test %eax, %eax
    jnz 1f
    .byte 0x0f, 0x04
1:  ret
finish unknown

    .fill 32, 1, 0xf8
    .section .note.GNU-stack, "", @progbits
