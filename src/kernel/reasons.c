#include "kernel/tracker.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

// What a function of the kernel, or a system call, says of a wait.
typedef enum {
    ROLE_NONE = 1,
    ROLE_FUTEX, // its first argument is the lock
    ROLE_LOCK,
    ROLE_SLEEP,
    ROLE_DISK,
    ROLE_NETWORK,
    ROLE_SELECT, // its first argument counts descriptors; without any it is a sleep
    ROLE_POLL,   // the same for its second
    ROLE_EPOLL,
    ROLE_PIPE,
    ROLE_CHILD,
    ROLE_STOPPED,
    ROLE_INTERRUPT,
    ROLES
} Role;

static const struct {
    const char *reason;
    const char *words; // parts of the names of functions
} roles[ROLES] = {
    [ROLE_NONE] = {"other", ""},
    [ROLE_FUTEX] = {"lock", "futex_wait futex_do_wait futex_lock_pi do_futex "},
    [ROLE_LOCK] = {"lock",
                   "rwsem_down mutex_lock lock_inode_wait sys_flock fcntl_setlk semtimedop "},
    [ROLE_SLEEP] = {"sleep", "nanosleep sigsuspend sys_pause sigtimedwait timerfd_read "},
    [ROLE_DISK] = {"disk", "io_schedule folio_wait wait_on_page wait_on_buffer jbd2_ submit_bio "
                           "balance_dirty fsync xlog_ wb_wait read_events "},
    [ROLE_NETWORK] = {"network",
                      "sk_wait sk_stream_wait skb_wait inet_ unix_ tcp_ udp_ sock_ rpc_wait "},
    [ROLE_SELECT] = {"poll", "do_select sys_select sys_pselect "},
    [ROLE_POLL] = {"poll", "do_poll sys_poll sys_ppoll "},
    [ROLE_EPOLL] = {"poll", "ep_poll epoll_wait io_cqring_wait "},
    [ROLE_PIPE] = {"pipe", "pipe_read pipe_write pipe_wait eventfd_read "},
    [ROLE_CHILD] = {"child", "do_wait kernel_clone _do_fork vfork "},
    [ROLE_STOPPED] = {"stopped", "do_signal_stop ptrace_stop freezer "},
    [ROLE_INTERRUPT] = {"other", "sysvec_ common_interrupt irq_exit "}};

static Role role_of_function(const char *name) {
    for (Role role = ROLE_NONE; role < ROLES; role++)
        for (const char *word = roles[role].words, *end; (end = strchr(word, ' ')); word = end + 1)
            if (memmem(name, strlen(name), word, (size_t)(end - word)))
                return role;
    return ROLE_NONE;
}

static Role role_at(Tracker *tracker, uint64_t address) {
    Role role = (Role)map_get(&tracker->roles, address);
    if (role == 0) {
        const char *name = functions_find(&tracker->functions, address);
        role = name ? role_of_function(name) : ROLE_NONE;
        map_set(&tracker->roles, address, role);
    }
    return role;
}

static WaitCause cause_of(Role role, uint64_t first, uint64_t second) {
    if ((role == ROLE_SELECT && (uint32_t)first == 0) ||
        (role == ROLE_POLL && (uint32_t)second == 0))
        role = ROLE_SLEEP;
    return (WaitCause){roles[role].reason, role == ROLE_FUTEX ? first : 0};
}

WaitCause reasons_of_stack(Tracker *tracker, const KernelStack *stack, uint64_t first,
                           uint64_t second) {
    if (tracker->functions.all.count == 0)
        return (WaitCause){0};
    Role role = ROLE_NONE;
    for (size_t index = 0; index < stack->kernel_frames && role == ROLE_NONE; index++)
        role = role_at(tracker, stack->frames.items[index]);
    return cause_of(role, first, second);
}

bool reasons_is_interrupt(Tracker *tracker, const KernelStack *stack) {
    for (size_t index = 0; index < stack->kernel_frames; index++)
        if (role_at(tracker, stack->frames.items[index]) == ROLE_INTERRUPT)
            return true;
    return tracker->functions.all.count == 0;
}

static Role role_of_descriptor(uint32_t tid, uint64_t descriptor) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/fd/%u", tid, (unsigned)descriptor);
    struct stat status;
    if (stat(path, &status) != 0)
        return ROLE_NONE;
    return S_ISSOCK(status.st_mode)                             ? ROLE_NETWORK
           : S_ISFIFO(status.st_mode)                           ? ROLE_PIPE
           : S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) ? ROLE_DISK
                                                                : ROLE_NONE;
}

// clang-format off
static const struct { short number, role; } calls[] = {
    {SYS_futex, ROLE_FUTEX}, {SYS_flock, ROLE_LOCK}, {SYS_fcntl, ROLE_LOCK}, {SYS_semop, ROLE_LOCK},
    {SYS_semtimedop, ROLE_LOCK}, {SYS_nanosleep, ROLE_SLEEP}, {SYS_clock_nanosleep, ROLE_SLEEP},
    {SYS_pause, ROLE_SLEEP}, {SYS_rt_sigsuspend, ROLE_SLEEP}, {SYS_rt_sigtimedwait, ROLE_SLEEP},
    {SYS_fsync, ROLE_DISK}, {SYS_fdatasync, ROLE_DISK}, {SYS_msync, ROLE_DISK},
    {SYS_sync, ROLE_DISK}, {SYS_syncfs, ROLE_DISK}, {SYS_io_getevents, ROLE_DISK},
    {SYS_accept, ROLE_NETWORK}, {SYS_accept4, ROLE_NETWORK}, {SYS_connect, ROLE_NETWORK},
    {SYS_recvfrom, ROLE_NETWORK}, {SYS_recvmsg, ROLE_NETWORK}, {SYS_recvmmsg, ROLE_NETWORK},
    {SYS_sendto, ROLE_NETWORK}, {SYS_sendmsg, ROLE_NETWORK}, {SYS_sendmmsg, ROLE_NETWORK},
    {SYS_select, ROLE_SELECT}, {SYS_pselect6, ROLE_SELECT}, {SYS_poll, ROLE_POLL},
    {SYS_ppoll, ROLE_POLL}, {SYS_epoll_wait, ROLE_EPOLL}, {SYS_epoll_pwait, ROLE_EPOLL},
    {SYS_wait4, ROLE_CHILD}, {SYS_waitid, ROLE_CHILD}, {SYS_vfork, ROLE_CHILD},
    // These depend on their descriptor.
    {SYS_read, 0}, {SYS_readv, 0}, {SYS_pread64, 0}, {SYS_preadv, 0}, {SYS_write, 0},
    {SYS_writev, 0}, {SYS_pwrite64, 0}, {SYS_pwritev, 0}, {SYS_sendfile, 0}};
// clang-format on

WaitCause reasons_of_call(uint32_t tid, long number, uint64_t first, uint64_t second) {
    for (size_t index = 0; index < COUNT_OF(calls); index++)
        if (calls[index].number == number)
            return cause_of(calls[index].role ? (Role)calls[index].role
                                              : role_of_descriptor(tid, first),
                            first, second);
    return cause_of(ROLE_NONE, first, second);
}
