// Waits for a line, in a state in which a careless attach would harm it. Its argument picks which.
#include "probe.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

typedef struct {
    char data[200000];
    _Alignas(64) char stack[32768];
} Area;

// With a time limit, an interrupted poll goes on by restart_syscall.
static void wait_for_line(void) {
    CHECK(write(1, "ready\n", 6) == 6);
    CHECK(poll(&(struct pollfd){0, POLLIN, 0}, 1, 100000) == 1);
}

static void check_data(const volatile Area *area) {
    for (size_t index = 0; index < sizeof area->data; index++)
        CHECK(area->data[index] == 0);
}

// Kills for any call that does not exist, as a list of allowed calls does, and for two more.
static void confine(unsigned first, unsigned second) {
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 1000, 3, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, first, 2, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, second, 1, 0),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, steps}) == 0);
    wait_for_line();
}

static void wait_in_coroutine(void) {
    Area area = {0};
    ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = area.stack, .ss_size = 8192};
    inner.uc_link = &outer;
    makecontext(&inner, wait_for_line, 0);
    swapcontext(&outer, &inner);
    check_data(&area);
}

static void *wait_in_thread(void *area) {
    wait_for_line();
    check_data(area);
    _exit(0);
}

int main(int argc, char **argv) {
    const char *way = argv[argc - 1];
    if (is(way, "allowlist"))
        confine(SYS_restart_syscall, SYS_reboot);
    if (is(way, "refusing"))
        confine(SYS_restart_syscall, SYS_socketpair);
    if (is(way, "coroutine"))
        wait_in_coroutine();
    if (is(way, "thread")) {
        static Area area;
        pthread_attr_t attributes;
        pthread_t thread;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, area.stack, 16384);
        CHECK(pthread_create(&thread, &attributes, wait_in_thread, &area) == 0);
        pthread_exit(NULL);
    }
    return 0;
}
