#include "agent/linux/fatal_signals.h"

#include "agent/crash.h"
#include "agent/linux/dynamic.h"
#include "agent/linux/hook_groups.h"
#include "agent/linux/process.h"
#include "agent/system.h"
#include "wire/linux/syscall.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>

enum {
    HAS_RESTORER = 0x04000000, // a flag that the C library adds to each action
    GUARD_SIZE = 4096,
    // Handlers of the program that ask for an alternate stack run on it too.
    STACK_SIZE = (1 << 20) - GUARD_SIZE,
    NAP = 10000, // microseconds
    NAPS_AFTER_DUMP = 100
};

typedef void Handler(int, siginfo_t *, void *);

static const char *const names[] = {
    [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",
    [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGSYS] = "SIGSYS"};

static uintptr_t original_sigaction, original_sigaltstack, original_thread_start;
static _Atomic bool armed;
static struct sigaction shown[COUNT_OF(names)]; // the program's action, where ours replaces it
static Handler *one_shot[COUNT_OF(names)];
static _Atomic uint32_t crashing, dumped; // the pid, which a forked child does not match

static int set_action(int number, const struct sigaction *action, struct sigaction *old) {
    return ((__typeof__(sigaction) *)original_sigaction)(number, action, old);
}

// The process dies meanwhile, unless it has installed a handler at the last moment.
static void await_other_crash(uint32_t pid) {
    for (int naps = 0; crashing == pid && naps < NAPS_AFTER_DUMP; naps += dumped == pid)
        system_wait(&crashing, pid, NAP);
}

// exit would otherwise give a crashed program another status.
__attribute__((destructor)) static void before_exit(void) {
    if (crashing != 0)
        await_other_crash((uint32_t)RAW(SYS_getpid));
}

static void report(int number, const siginfo_t *details, const ucontext_t *context) {
    WireCrash crash = {.instruction = (uint64_t)context->uc_mcontext.gregs[REG_RIP],
                       .address = (uintptr_t)details->si_addr,
                       .details = (uintptr_t)details,
                       .context = (uintptr_t)context,
                       .tid = (uint32_t)RAW(SYS_gettid),
                       .code = (uint32_t)number,
                       .has_address = (number == SIGSEGV || number == SIGBUS) &&
                                      details->si_code > 0 && details->si_code != SI_KERNEL};
    // Yama lets only ancestors trace a process, unless it names another.
    if (process_shares_pids())
        RAW(SYS_prctl, PR_SET_PTRACER, session.header->crash_dumper);
    crash_report(&crash, names[number]);
}

// The signal is blocked until the handler returns. So it strikes where the first one did, and the
// system's own core is the same as ever.
static void raise_again(int number, siginfo_t *details, ucontext_t *context, uint32_t pid) {
    static const struct sigaction by_default = {.sa_handler = SIG_DFL};
    set_action(number, &by_default, NULL);
    context->uc_sigmask.__val[0] &= ~(1UL << (number - 1));
    long tid = RAW(SYS_gettid);
    if (RAW(SYS_rt_tgsigqueueinfo, pid, tid, number, details) != 0)
        RAW(SYS_tgkill, pid, tid, number);
}

static void on_fatal(int number, siginfo_t *details, void *context) {
    uint32_t pid = (uint32_t)RAW(SYS_getpid);
    // The first process of a namespace ignores what is sent to it, unless it has a handler.
    if (pid == 1 && details->si_code <= 0)
        return;
    // A vfork child has its parent's memory and rings.
    bool is_own = session_process.pid == 0 || session_process.pid == pid;
    if (is_own && crash_is_wanted()) {
        if (atomic_exchange(&crashing, pid) == pid) {
            await_other_crash(pid);
        } else {
            report(number, details, context);
            dumped = pid;
        }
    }
    raise_again(number, details, context, pid);
}

static const struct sigaction fatal_action = {.sa_sigaction = on_fatal,
                                              .sa_mask = {{~0UL}},
                                              .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};

// The kernel has just gone back to the default action.
static void on_one_shot(int number, siginfo_t *details, void *context) {
    set_action(number, &fatal_action, NULL);
    one_shot[number](number, details, context);
}

// Returns what to install for the program's action. `room` may come to hold it.
static const struct sigaction *stand_in(int number, const struct sigaction *action,
                                        struct sigaction *room) {
    shown[number] = *action;
    shown[number].sa_flags |= HAS_RESTORER;
    if (action->sa_handler == SIG_DFL)
        return &fatal_action;
    if (action->sa_handler == SIG_IGN || !(action->sa_flags & SA_RESETHAND))
        return action;
    one_shot[number] = action->sa_sigaction;
    *room = *action;
    room->sa_sigaction = on_one_shot;
    return room;
}

// signal and abort come through here too.
static int on_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (!armed || (size_t)number >= COUNT_OF(names) || !names[number])
        return set_action(number, action, old);
    struct sigaction before = shown[number], room;
    Handler *once = one_shot[number];
    int result = set_action(number, action ? stand_in(number, action, &room) : NULL, old);
    if (result == 0 && old && old->sa_sigaction == on_one_shot) {
        old->sa_sigaction = once;
    } else if (result == 0 && old && old->sa_sigaction == on_fatal) {
        old->sa_handler = SIG_DFL;
        old->sa_flags = before.sa_flags;
        old->sa_mask.__val[0] = before.sa_mask.__val[0];
    }
    return result;
}

void system_prepare_for_crash(AgentThread *thread) {
    stack_t stack = {0};
    if (!armed || RAW(SYS_sigaltstack, NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
        return;
    if (!thread->signal_stack) {
        thread->signal_stack = system_allocate(GUARD_SIZE + STACK_SIZE);
        if (!thread->signal_stack)
            return;
        RAW(SYS_mprotect, thread->signal_stack, GUARD_SIZE, PROT_NONE);
    }
    stack = (stack_t){.ss_sp = (char *)thread->signal_stack + GUARD_SIZE, .ss_size = STACK_SIZE};
    RAW(SYS_sigaltstack, &stack, NULL);
}

static void prepare_this_thread(void) {
    AgentThread *thread = crash_is_wanted() ? thread_enter() : NULL;
    if (thread) {
        system_prepare_for_crash(thread);
        thread_leave(thread);
    }
}

// A runtime that found our stack would use it and not set up its own. A handler that runs on it
// must be told so.
static int on_sigaltstack(const stack_t *stack, stack_t *old) {
    int result = ((__typeof__(sigaltstack) *)original_sigaltstack)(stack, old);
    if (result == 0 && old && old->ss_size == STACK_SIZE && old->ss_flags == 0)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    return result;
}

// A thread that never allocates may overflow its stack too.
static void on_thread_start(void) {
    ((void (*)(void))original_thread_start)();
    prepare_this_thread();
}

// Each new thread of the C library calls the last one, and nothing else in public.
static GroupMember members[] = {
    {"sigaction", .replacement = (uintptr_t)on_sigaction, .original = &original_sigaction},
    {"sigaltstack", .replacement = (uintptr_t)on_sigaltstack, .original = &original_sigaltstack},
    {"__ctype_init", .replacement = (uintptr_t)on_thread_start,
     .original = &original_thread_start}};
static HookGroup group = {members, COUNT_OF(members), .spot = WIRE_BLIND_CRASHES};

void fatal_signals_prepare(void) {
    for (size_t index = 0; index < COUNT_OF(members); index++) {
        members[index].code = dynamic_code(dynamic_libc(), members[index].name);
        if (members[index].code.size == 0)
            group.count = 0;
    }
}

void fatal_signals_hook(bool alone) {
    if (group.count > 0)
        hook_groups_apply(&group, alone);
    else
        thread_send_blind_spot(group.spot, "its C library lacks a function to hook");
    fatal_signals_arm();
}

static void take_over(int number) {
    struct sigaction present, replaced, room;
    if (set_action(number, NULL, &present) != 0)
        return;
    const struct sigaction *action = stand_in(number, &present, &room);
    shown[number] = present;
    // Another thread may have set one in between.
    if (action != &present && set_action(number, action, &replaced) == 0 &&
        replaced.sa_handler != present.sa_handler)
        set_action(number, &replaced, NULL);
}

void fatal_signals_arm(void) {
    if (group.state != GROUP_IN_EFFECT || atomic_exchange(&armed, true))
        return;
    for (int number = 0; (size_t)number < COUNT_OF(names); number++)
        if (names[number])
            take_over(number);
    prepare_this_thread();
}
