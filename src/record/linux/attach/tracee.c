#include "record/linux/attach/tracee.h"

#include "os/os.h"

#include <cpuid.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

// What an interrupted system call returns inside the kernel.
enum {
    RESTART_UNLESS_TOLD = 512,
    RESTART_ALWAYS = 513,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_WITH_BLOCK = 516
};

enum {
    RED_ZONE = 128,
    SYSCALL_LENGTH = 2,
    SYSCALL_STOP = SIGTRAP | 0x80,
    DIRECTION_FLAG = 1 << 10,
    LONGEST_NAP = 2000, // microseconds
    // The layout of the XSAVE area.
    STATE_DESCRIPTION_AT = 464,
    STATE_FEATURES_AT = 512,
    STATE_LEAST_SIZE = 576,
    // UC_FP_XSTATE, UC_SIGCONTEXT_SS and UC_STRICT_RESTORE_SS
    CONTEXT_FLAGS = 7
};

typedef struct {
    uint64_t return_address;
    ucontext_t context;
} SignalFrame;

static bool trace(const Tracee *tracee, int request, uintptr_t address, const void *data) {
    return syscall(SYS_ptrace, request, tracee->thread, address, data) == 0;
}

// Returns false if the thread has ended, or the deadline has passed.
static bool await_stop(Tracee *tracee, int *status) {
    tracee->stopped = false;
    for (unsigned nap = 1;; nap = MIN_OF(2 * nap, LONGEST_NAP)) {
        pid_t found = waitpid(tracee->thread, status, __WALL | WNOHANG);
        if (found != 0) {
            tracee->stopped = found > 0 && WIFSTOPPED(*status);
            return tracee->stopped;
        }
        if (os_monotonic_time() > tracee->deadline)
            return false;
        usleep(nap);
    }
}

static bool is_event(int status) {
    return status >> 16 == PTRACE_EVENT_STOP;
}

// Brings the thread to where the kernel delivers signals and restarts system calls.
static bool interrupt(Tracee *tracee, int *status) {
    for (uintptr_t signal = 0;; signal = (uintptr_t)WSTOPSIG(*status)) {
        // Any other stop cancels the request.
        trace(tracee, PTRACE_INTERRUPT, 0, NULL);
        if (tracee->stopped)
            trace(tracee, PTRACE_CONT, 0, (void *)signal);
        if (!await_stop(tracee, status))
            return false;
        if (is_event(*status))
            return true;
    }
}

// These fail with EINTR after any stop, though they have done nothing yet.
static bool can_repeat(uint64_t number) {
    enum {
        IO_URING_ENTER = 426,
        EPOLL_PWAIT2 = 441
    };
    static const uint16_t numbers[] = {SYS_epoll_wait,      SYS_epoll_pwait, EPOLL_PWAIT2,
                                       SYS_rt_sigtimedwait, SYS_semop,       SYS_semtimedop,
                                       SYS_io_getevents,    IO_URING_ENTER,  SYS_read,
                                       SYS_readv,           SYS_recvfrom,    SYS_recvmsg,
                                       SYS_recvmmsg,        SYS_accept,      SYS_accept4,
                                       SYS_connect,         SYS_write,       SYS_writev,
                                       SYS_sendto,          SYS_sendmsg,     SYS_sendmmsg};
    for (size_t index = 0; index < COUNT_OF(numbers); index++)
        if (number == numbers[index])
            return true;
    return false;
}

static long failure_of(const struct user_regs_struct *registers) {
    return (int64_t)registers->orig_rax >= 0 ? (long)(0 - registers->rax) : 0;
}

bool tracee_was_blocked(const struct user_regs_struct *registers) {
    long failure = failure_of(registers);
    return failure == RESTART_UNLESS_TOLD || failure == RESTART_UNLESS_HANDLED ||
           failure == RESTART_WITH_BLOCK;
}

TraceeStop tracee_stop(Tracee *tracee, pid_t thread, uint64_t deadline) {
    tracee->thread = thread;
    tracee->deadline = deadline;
    tracee->stopped = tracee->borrowed = false;
    tracee->fault = 0;
    if (!trace(tracee, PTRACE_SEIZE, 0, (void *)PTRACE_O_TRACESYSGOOD))
        return errno == ESRCH ? TRACEE_GONE : TRACEE_DENIED;
    int status;
    if (!interrupt(tracee, &status) || !trace(tracee, PTRACE_GETREGS, 0, &tracee->registers))
        return os_monotonic_time() > deadline ? TRACEE_STUCK : TRACEE_GONE;
    if (WSTOPSIG(status) != SIGTRAP)
        return TRACEE_SUSPENDED;
    if (failure_of(&tracee->registers) == EINTR && can_repeat(tracee->registers.orig_rax)) {
        tracee->registers.rax = (uint64_t)-RESTART_UNLESS_HANDLED;
        trace(tracee, PTRACE_SETREGS, 0, &tracee->registers);
    }
    return TRACEE_STOPPED;
}

void tracee_avoid_restart_call(Tracee *tracee) {
    if (failure_of(&tracee->registers) != RESTART_WITH_BLOCK)
        return;
    tracee->registers.rax = (uint64_t)-RESTART_UNLESS_HANDLED;
    trace(tracee, PTRACE_SETREGS, 0, &tracee->registers);
}

uint64_t tracee_find_sigreturn(const Remote *remote, const RemoteModule *libc) {
    // mov $SYS_rt_sigreturn, %rax; syscall
    static const uint8_t code[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05};
    return remote_find_code(remote, libc, code, sizeof code);
}

// sigreturn refuses an area with room for features that the thread may not use, such as AMX.
static uint32_t size_for(uint64_t features) {
    uint32_t size = STATE_LEAST_SIZE;
    for (unsigned feature = 2; feature < 64; feature++) {
        unsigned length, offset, ecx, edx;
        if (features >> feature & 1 && __get_cpuid_count(13, feature, &length, &offset, &ecx, &edx))
            size = MAX_OF(size, offset + length);
    }
    return size;
}

// Writes the extended state below `*top`, as the kernel does for a signal, and moves `*top` to it.
static bool push_state(const Tracee *tracee, const Remote *remote, uint64_t *top) {
    uint8_t area[TRACEE_MOST_STATE + FP_XSTATE_MAGIC2_SIZE];
    uint64_t features;
    memcpy(&features, tracee->state + STATE_FEATURES_AT, sizeof features);
    uint32_t size = size_for(features), end_mark = FP_XSTATE_MAGIC2;
    if (size > tracee->state_size)
        return false;
    struct _fpx_sw_bytes description = {.magic1 = FP_XSTATE_MAGIC1,
                                        .extended_size = size + sizeof end_mark,
                                        .xstate_bv = features | 3,
                                        .xstate_size = size};
    memcpy(area, tracee->state, size);
    memcpy(area + STATE_DESCRIPTION_AT, &description, sizeof description);
    memcpy(area + size, &end_mark, sizeof end_mark);
    *top = (*top - description.extended_size) / 64 * 64;
    return remote_write(remote, *top, area, description.extended_size);
}

static bool push_frame(Tracee *tracee, const Remote *remote, uint64_t state) {
    struct user_regs_struct r = tracee->registers;
    // sigreturn restarts nothing.
    if (tracee_was_blocked(&r) || failure_of(&r) == RESTART_ALWAYS) {
        r.rax = r.orig_rax;
        r.rip -= SYSCALL_LENGTH;
    }
    const uint64_t values[] = {r.r8,
                               r.r9,
                               r.r10,
                               r.r11,
                               r.r12,
                               r.r13,
                               r.r14,
                               r.r15,
                               r.rdi,
                               r.rsi,
                               r.rbp,
                               r.rbx,
                               r.rdx,
                               r.rax,
                               r.rcx,
                               r.rsp,
                               r.rip,
                               r.eflags,
                               r.cs | r.ss << 48};
    // The kernel ignores an alternate stack with senseless flags, and so keeps the thread's own.
    SignalFrame frame = {tracee->sigreturn, {.uc_flags = CONTEXT_FLAGS, .uc_stack.ss_flags = -1}};
    memcpy(frame.context.uc_mcontext.gregs, values, sizeof values);
    frame.context.uc_mcontext.fpregs = (fpregset_t)state;
    memcpy(&frame.context.uc_sigmask, &tracee->blocked_signals, sizeof tracee->blocked_signals);
    tracee->frame = (state - sizeof frame) / 16 * 16 - sizeof frame.return_address;
    return remote_write(remote, tracee->frame, &frame, sizeof frame);
}

static struct user_regs_struct registers_at(const Tracee *tracee, uint64_t code, uint64_t stack) {
    struct user_regs_struct registers = tracee->registers;
    registers.rip = code;
    registers.rsp = stack;
    registers.rax = 0;
    registers.orig_rax = (uint64_t)-1;
    registers.eflags &= ~(uint64_t)DIRECTION_FLAG;
    return registers;
}

// Between calls, the thread stands just before its sigreturn.
static bool park(const Tracee *tracee) {
    struct user_regs_struct registers = registers_at(tracee, tracee->sigreturn, tracee->frame + 8);
    // At the entry of that sigreturn, another call takes its place. A seccomp filter would see the
    // usual -1 for none, and might kill the process for it.
    registers.orig_rax = SYS_getpid;
    return trace(tracee, PTRACE_SETREGS, 0, &registers);
}

static uint64_t fault_signals(void) {
    return 1U << (SIGSEGV - 1) | 1U << (SIGBUS - 1) | 1U << (SIGILL - 1) | 1U << (SIGFPE - 1) |
           1U << (SIGSYS - 1) | 1U << (SIGTRAP - 1);
}

bool tracee_borrow(Tracee *tracee, const Remote *remote, uint64_t sigreturn, size_t scratch_size) {
    struct iovec state = {tracee->state, sizeof tracee->state};
    if (!trace(tracee, PTRACE_GETREGSET, NT_X86_XSTATE, &state) ||
        !trace(tracee, PTRACE_GETSIGMASK, sizeof(uint64_t), &tracee->blocked_signals))
        return false;
    tracee->state_size = state.iov_len;
    tracee->sigreturn = sigreturn;
    uint64_t top = tracee->scratch = (tracee->registers.rsp - RED_ZONE - scratch_size) / 16 * 16;
    tracee->borrowed =
        push_state(tracee, remote, &top) && push_frame(tracee, remote, top) && park(tracee);
    // The kernel resets the handler of a fault that is blocked.
    uint64_t blocked = tracee->blocked_signals | ~fault_signals();
    return tracee->borrowed && trace(tracee, PTRACE_SETSIGMASK, sizeof blocked, &blocked);
}

static bool is_fault(const Tracee *tracee, int signal) {
    siginfo_t details;
    return signal < 32 && fault_signals() >> (signal - 1) & 1 &&
           trace(tracee, PTRACE_GETSIGINFO, 0, &details) && details.si_code > 0;
}

// Returns once the thread is about to make the frame's sigreturn, or has faulted.
static bool run_to_return(Tracee *tracee, long *last_result) {
    for (uintptr_t signal = 0;;) {
        int status;
        struct user_regs_struct now;
        if (!trace(tracee, PTRACE_SYSCALL, 0, (void *)signal) || !await_stop(tracee, &status))
            return false;
        signal = is_event(status) || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
        if (signal != 0 && is_fault(tracee, (int)signal)) {
            tracee->fault = (int)signal;
            return true;
        }
        if (WSTOPSIG(status) != SYSCALL_STOP || !trace(tracee, PTRACE_GETREGS, 0, &now))
            continue;
        if (now.orig_rax == SYS_rt_sigreturn && now.rsp == tracee->frame + 8)
            return true;
        *last_result = (long)now.rax;
    }
}

bool tracee_call(Tracee *tracee, const Remote *remote, uint64_t function,
                 const uint64_t arguments[6], long *last_result) {
    struct user_regs_struct registers = registers_at(tracee, function, tracee->frame);
    registers.rdi = arguments[0];
    registers.rsi = arguments[1];
    registers.rdx = arguments[2];
    registers.rcx = arguments[3];
    registers.r8 = arguments[4];
    registers.r9 = arguments[5];
    int status;
    return tracee->stopped && !tracee->fault &&
           remote_write(remote, tracee->frame, &tracee->sigreturn, sizeof tracee->sigreturn) &&
           trace(tracee, PTRACE_SETREGS, 0, &registers) && run_to_return(tracee, last_result) &&
           park(tracee) && interrupt(tracee, &status) && !tracee->fault;
}

void tracee_release(Tracee *tracee, const Remote *remote) {
    if (!tracee->stopped)
        return;
    if (tracee->borrowed) {
        // The registers come last: until then, the frame would put all of this right.
        trace(tracee, PTRACE_SETREGSET, NT_X86_XSTATE,
              &(struct iovec){tracee->state, tracee->state_size});
        trace(tracee, PTRACE_SETSIGMASK, sizeof(uint64_t), &tracee->blocked_signals);
        // A later search for a safe point might take the remains for a signal's frame.
        if (trace(tracee, PTRACE_SETREGS, 0, &tracee->registers))
            remote_write(remote, tracee->frame, &(uint64_t){0}, sizeof(uint64_t));
    }
    trace(tracee, PTRACE_DETACH, 0, NULL);
    tracee->stopped = tracee->borrowed = false;
}
