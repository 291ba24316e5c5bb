#include "record/linux/attach/sandbox.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// With the arguments that filters are known to look at.
typedef struct {
    const char *name;
    int number;
    uint64_t arguments[4];
    bool may_fail; // the agent does without, if the filter only returns an error
} Need;

// clang-format off
#define NEED(name, ...) {#name, SYS_##name, {__VA_ARGS__}, false}
#define WISH(name, ...) {#name, SYS_##name, {__VA_ARGS__}, true}
static const Need needs[] = {
    NEED(access, 0), NEED(openat, 0, 0, O_RDONLY | O_CLOEXEC), NEED(read, 3), NEED(pread64, 3),
    NEED(newfstatat, 3), NEED(fstat, 3), NEED(close, 3), NEED(brk, 0),
    NEED(mmap, 0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE),
    NEED(mmap, 0, 4096, PROT_NONE, MAP_SHARED), NEED(mprotect, 0, 4096, PROT_READ | PROT_WRITE),
    NEED(mremap, 0), NEED(munmap, 0), NEED(munlock, 0), NEED(madvise, 0, 4096, MADV_WIPEONFORK),
    NEED(madvise, 0, 4096, MADV_DONTDUMP), NEED(madvise, 0, 4096, MADV_NOHUGEPAGE),
    NEED(socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC), NEED(recvmsg, 3),
    NEED(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC), NEED(connect, 3), NEED(sendto, 3),
    NEED(setsockopt, 3, SOL_SOCKET, SO_SNDTIMEO), NEED(futex, 0, FUTEX_WAIT),
    NEED(futex, 0, FUTEX_WAKE), NEED(rt_sigprocmask, 0), NEED(rt_sigreturn, 0), NEED(tgkill, 0),
    NEED(gettid, 0), NEED(getpid, 0), NEED(getppid, 0), NEED(prctl, PR_GET_NAME),
    NEED(readlink, 0), NEED(getcwd, 0), NEED(clock_gettime, 1),
    // For an agent whose file is out of the process's sight, and for inline hooks.
    WISH(memfd_create, 0), WISH(mprotect, 0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC),
    WISH(mprotect, 0, 4096, PROT_READ | PROT_EXEC),
    WISH(mmap, 0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS)};
static const Need crash_needs[] = {
    NEED(rt_sigaction, 0), WISH(sigaltstack, 0), WISH(prctl, PR_SET_PTRACER),
    WISH(rt_tgsigqueueinfo, 0)};
// clang-format on

typedef struct {
    uint32_t a, x, memory[BPF_MEMWORDS];
} Machine;

static uint32_t load(const Machine *machine, const struct sock_filter *step,
                     const struct seccomp_data *call) {
    uint32_t value = BPF_MODE(step->code) == BPF_LEN ? sizeof *call : step->k;
    if (BPF_MODE(step->code) == BPF_MEM)
        value = machine->memory[step->k % BPF_MEMWORDS];
    else if (BPF_MODE(step->code) == BPF_ABS && step->k <= sizeof *call - sizeof value)
        memcpy(&value, (const char *)call + step->k, sizeof value);
    return value;
}

static uint32_t calculate(uint16_t operation, uint32_t left, uint32_t right) {
    switch (operation) {
    case BPF_ADD:
        return left + right;
    case BPF_SUB:
        return left - right;
    case BPF_MUL:
        return left * right;
    case BPF_DIV:
        return right ? left / right : 0;
    case BPF_AND:
        return left & right;
    case BPF_OR:
        return left | right;
    case BPF_XOR:
        return left ^ right;
    case BPF_LSH:
        return left << right % 32;
    case BPF_RSH:
        return left >> right % 32;
    default:
        return 0 - left;
    }
}

static uint32_t jump(const struct sock_filter *step, uint32_t left, uint32_t right) {
    uint16_t test = BPF_OP(step->code);
    bool taken = test == BPF_JEQ   ? left == right
                 : test == BPF_JGT ? left > right
                 : test == BPF_JGE ? left >= right
                                   : (left & right) != 0;
    return test == BPF_JA ? step->k : taken ? step->jt : step->jf;
}

static uint32_t evaluate(const struct sock_filter *steps, size_t count,
                         const struct seccomp_data *call) {
    Machine machine = {0};
    for (size_t index = 0; index < count; index++) {
        const struct sock_filter *step = &steps[index];
        uint32_t operand = BPF_SRC(step->code) == BPF_X ? machine.x : step->k;
        uint16_t class = BPF_CLASS(step->code);
        if (class == BPF_RET)
            return BPF_RVAL(step->code) == BPF_A ? machine.a : step->k;
        if (class == BPF_LD || class == BPF_LDX)
            *(class == BPF_LD ? &machine.a : &machine.x) = load(&machine, step, call);
        else if (class == BPF_ST || class == BPF_STX)
            machine.memory[step->k % BPF_MEMWORDS] = class == BPF_ST ? machine.a : machine.x;
        else if (class == BPF_ALU)
            machine.a = calculate(BPF_OP(step->code), machine.a, operand);
        else if (class == BPF_JMP)
            index += jump(step, machine.a, operand);
        else if (BPF_MISCOP(step->code) == BPF_TAX)
            machine.x = machine.a;
        else
            machine.a = machine.x;
    }
    return SECCOMP_RET_KILL;
}

// Returns the name of a call that the filter does not allow, or NULL.
static const char *find_forbidden(const struct sock_filter *steps, size_t count, const Need *list,
                                  size_t length) {
    for (const Need *need = list; need < list + length; need++) {
        struct seccomp_data call = {.nr = need->number, .arch = AUDIT_ARCH_X86_64};
        memcpy(call.args, need->arguments, sizeof need->arguments);
        uint32_t action = evaluate(steps, count, &call) & SECCOMP_RET_ACTION_FULL;
        bool bearable = action == SECCOMP_RET_ERRNO && need->may_fail;
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG && !bearable)
            return need->name;
    }
    return NULL;
}

// As when both run in one container: heaptape has made all of those calls itself.
static bool shares_our_filters(pid_t thread) {
    long count = target_status(thread, "Seccomp_filters");
    return count > 0 && count == target_status(getpid(), "Seccomp_filters") &&
           target_has_file(thread, "ns/pid", "/proc/self/ns/pid") &&
           target_has_file(thread, "ns/mnt", "/proc/self/ns/mnt");
}

static bool check_filters(const Target *target, pid_t thread, const RecordOptions *options,
                          Error *error) {
    struct sock_filter steps[BPF_MAXINSNS];
    for (long index = 0;; index++) {
        long count = syscall(SYS_ptrace, PTRACE_SECCOMP_GET_FILTER, thread, index, steps);
        if (count < 0)
            return index > 0 || shares_our_filters(thread) ||
                   target_refuse(target, error,
                                 "it has a seccomp filter, which might kill it for the agent's "
                                 "system calls. Run as root, outside any filter, so that heaptape "
                                 "can read it.");
        const char *forbidden = find_forbidden(steps, (size_t)count, needs, COUNT_OF(needs));
        if (!forbidden && options->dump_on_crash)
            forbidden = find_forbidden(steps, (size_t)count, crash_needs, COUNT_OF(crash_needs));
        if (forbidden)
            return target_refuse(target, error,
                                 "its seccomp filter forbids %s, which the agent needs. Allow that "
                                 "call, or run it without the filter.",
                                 forbidden);
    }
}

bool sandbox_check(const Target *target, pid_t thread, const RecordOptions *options, Error *error) {
    long mode = target_status(thread, "Seccomp");
    if (mode == SECCOMP_MODE_STRICT)
        return target_refuse(target, error,
                             "it is in strict seccomp mode, where loading the agent would kill it. "
                             "Run it without its sandbox.");
    return mode != SECCOMP_MODE_FILTER || check_filters(target, thread, options, error);
}

bool sandbox_allows_restart(pid_t thread) {
    if (target_status(thread, "Seccomp") != SECCOMP_MODE_FILTER)
        return true;
    const struct seccomp_data call = {.nr = SYS_restart_syscall, .arch = AUDIT_ARCH_X86_64};
    struct sock_filter steps[BPF_MAXINSNS];
    for (long index = 0;; index++) {
        long count = syscall(SYS_ptrace, PTRACE_SECCOMP_GET_FILTER, thread, index, steps);
        if (count < 0)
            return index > 0 || shares_our_filters(thread);
        uint32_t action = evaluate(steps, (size_t)count, &call) & SECCOMP_RET_ACTION_FULL;
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
            return false;
    }
}
