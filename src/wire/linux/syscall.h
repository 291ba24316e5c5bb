// System calls without the C library: they leave errno alone, are no cancellation points, and
// cannot be replaced by the profiled program. A failure returns minus the error number.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

static inline long raw_syscall(long number, long first, long second, long third, long fourth,
                               long fifth, long sixth) {
    register long r10 __asm__("r10") = fourth;
    register long r8 __asm__("r8") = fifth;
    register long r9 __asm__("r9") = sixth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define RAW_PADDED(number, a, b, c, d, e, f, ...)                                                  \
    raw_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
// RAW(SYS_close, descriptor)
#define RAW(...) RAW_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline bool raw_failed(long result) {
    return result < 0 && result > -4096;
}
