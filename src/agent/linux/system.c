#include "agent/system.h"

#include "agent/target.h"
#include "wire/linux/syscall.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

extern long *__libc_stack_end; // NOLINT(bugprone-reserved-identifier)

_Thread_local ThreadLocal thread_local_state __attribute__((tls_model("initial-exec"))) =
    THREAD_LOCAL_AT_FIRST;

void *system_allocate(size_t size) {
    // Made accessible in a second step, so that mlockall does not fill it all.
    long address =
        RAW(SYS_mmap, NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (raw_failed(address))
        return NULL;
    RAW(SYS_munlock, address, size);
    RAW(SYS_madvise, address, size, MADV_NOHUGEPAGE);
    if (RAW(SYS_mprotect, address, size, PROT_READ | PROT_WRITE) == 0)
        return (void *)address;
    RAW(SYS_munmap, address, size);
    return NULL;
}

void system_wait(_Atomic uint32_t *word, uint32_t value, uint32_t microseconds) {
    struct timespec limit = {microseconds / 1000000, (long)(microseconds % 1000000) * 1000};
    RAW(SYS_futex, word, FUTEX_WAIT, value, &limit);
}

void system_wake(_Atomic uint32_t *word) {
    RAW(SYS_futex, word, FUTEX_WAKE, 1);
}

bool system_collector_died(const WireHeader *header) {
    return (*(const volatile uint32_t *)header->lifeline & FUTEX_OWNER_DIED) != 0;
}

uint64_t system_block_signals(void) {
    // A blocked fault would kill the program, and sandboxes emulate system calls through SIGSYS.
    uint64_t faults =
        1ULL << (SIGSEGV - 1) | 1ULL << (SIGBUS - 1) | 1ULL << (SIGSYS - 1) | 1ULL << (SIGTRAP - 1);
    uint64_t wanted = ~faults, blocked = 0;
    RAW(SYS_rt_sigprocmask, SIG_BLOCK, &wanted, &blocked, sizeof wanted);
    return blocked;
}

void system_restore_signals(uint64_t blocked) {
    RAW(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked);
}

bool system_readable(uintptr_t address) {
    // The kernel reads the new mask before it rejects the invalid first argument.
    return RAW(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

// The C library keeps the variables of every thread but the first at the top of its stack.
uintptr_t system_stack_top(void) {
    return RAW(SYS_gettid) == RAW(SYS_getpid) ? (uintptr_t)__libc_stack_end
                                              : (uintptr_t)&thread_local_state;
}
