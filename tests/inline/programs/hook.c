// Usage: hook FUNCTION [unsized]. Hooks a function of starts.S while threads call it, if that needs
// no pause. Prints the outcome, and fails if a call is missed or gives another result.
#include "agent/inline/hook.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <x86intrin.h>

#ifdef __x86_64__
#define CONVENTION
#define IP REG_RIP
#else
#define CONVENTION __attribute__((fastcall))
#define IP REG_EIP
#endif

typedef CONVENTION int Function(int);

static InlineHook hook;
static Function *function;
static int expected[3];
static _Thread_local int calls;
static _Atomic int running, stopping;
static volatile int steps, strays;

static void check(bool condition, const char *complaint) {
    if (!condition) {
        fprintf(stderr, "%s\n", complaint);
        exit(1);
    }
}

static CONVENTION int replacement(int number) {
    calls++;
    return ((Function *)hook.original)(number);
}

static void call_all(void) {
    for (int number = 0; number < 3; number++)
        check(function(number) == expected[number], "the result has changed");
}

static void *keep_calling(void *unused) {
    for (running++; !stopping;)
        call_all();
    return unused;
}

extern char __executable_start[], etext[];

static void on_step(int number, siginfo_t *details, void *context) {
    uintptr_t address = (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[IP];
    uintptr_t source = inline_source_of(address);
    steps += source != address;
    strays += source < (uintptr_t)__executable_start || source >= (uintptr_t)etext;
}

__attribute__((noinline)) static void toggle_stepping(void) {
    __writeeflags(__readeflags() ^ 0x100);
}

static void step_through(void) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    toggle_stepping();
    call_all();
    toggle_stepping();
    check(steps > 0 && strays == 0, "a step has no place in the program");
}

int main(int count, char **arguments) {
    char name[64];
    snprintf(name, sizeof name, "%s_size", arguments[1]);
    size_t size = count > 2 ? 0 : *(uint32_t *)dlsym(RTLD_DEFAULT, name);
    function = (Function *)dlsym(RTLD_DEFAULT, arguments[1]);
    for (int number = 0; number < 3; number++)
        expected[number] = function(number);
    InlineRefusal refusal =
        inline_prepare(&hook, (uintptr_t)function, size, (uintptr_t)replacement, false);
    call_all();
    check(calls == 0, "the hook is in effect before its commit");
    if (refusal != INLINE_READY)
        return puts(inline_explain(refusal)) < 0;
    pthread_t threads[2];
    int thread_count = hook.needs_pause ? 0 : 2;
    for (int index = 0; index < thread_count; index++)
        pthread_create(&threads[index], NULL, keep_calling, NULL);
    while (running < thread_count)
        sched_yield();
    check(inline_commit(&hook) == INLINE_READY, "the commit has failed");
    call_all();
    check(calls == 3, "a call was missed");
    stopping = true;
    for (int index = 0; index < thread_count; index++)
        pthread_join(threads[index], NULL);
    step_through();
    puts(hook.needs_pause ? "paused" : "live");
}
