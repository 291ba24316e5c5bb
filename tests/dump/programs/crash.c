// crash HOW: starts two idle threads, and then fails in the way that HOW names.
// With a second argument, it first prints its pid and waits for a line.
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

enum {
    LARGE = 1 << 20 // gets a mapping of its own
};

static pthread_barrier_t ready;
static sigjmp_buf escape;
static int *volatile nowhere = (int *)16;
static volatile int zero;

APART static void *idle(void *name) {
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&ready);
    for (;;)
        pause();
}

static inline __attribute__((always_inline)) void store(volatile int *place) {
    *place = 1;
}

APART static void fault(void) {
    store(nowhere);
}

APART static char *make_victim(size_t size) {
    return malloc(size);
}

APART static char *make_other(size_t size) {
    return malloc(size);
}

APART static int recurse(int depth) {
    volatile char room[20000];
    room[0] = (char)depth;
    free(malloc(8));
    return recurse(depth + 1) + room[0];
}

APART static int recurse_plainly(int depth) {
    volatile char room[200];
    room[0] = (char)depth;
    return recurse_plainly(depth + 1) + room[0];
}

static void *overflow_thread(void *unused) {
    return (void *)(long)recurse_plainly(0);
}

APART static void *fault_together(void *unused) {
    pthread_barrier_wait(&ready);
    fault();
    return NULL;
}

static void say(int number) {
    write(1, "handled\n", 8);
}

static void raise_again(int number) {
    say(number);
    signal(number, SIG_DFL);
    raise(number);
}

static void jump_out(int number) {
    siglongjmp(escape, 1);
}

static void free_twice(size_t size) {
    char *before = make_other(size), *victim = make_victim(size), *after = make_other(size);
    free(before);
    free(victim);
    free(victim);
    free(after);
}

static void print_dispositions(void) {
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("%d %d %x\n", number, action.sa_handler == SIG_DFL, action.sa_flags);
    }
    struct sigaction once = {.sa_handler = say, .sa_flags = SA_RESETHAND}, old;
    sigaction(SIGBUS, &once, NULL);
    sigaction(SIGBUS, NULL, &old);
    printf("%d %x\n", old.sa_handler == say, old.sa_flags);
    raise(SIGBUS);
    printf("%d\n", signal(SIGBUS, SIG_DFL) == SIG_DFL);
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("%x %zu\n", stack.ss_flags, stack.ss_size);
}

static void crash_children(int count) {
    for (int status; count-- > 0; printf("signal %d\n", WTERMSIG(status))) {
        if (fork() == 0)
            fault();
        wait(&status);
    }
}

APART static void misuse_heap(const char *how) {
    if (!strcmp(how, "use-after-free")) {
        char *victim = make_victim(LARGE);
        free(victim);
        store((int *)(victim + 400));
    } else if (!strcmp(how, "overrun")) {
        char *victim = make_victim(LARGE - 64);
        mprotect(victim + LARGE - 16 - 4096, 4096, PROT_READ);
        store((int *)(victim + LARGE - 56));
    } else if (!strcmp(how, "double-free")) {
        free_twice(48);
    } else if (!strcmp(how, "double-free-large")) {
        free_twice(5000);
    } else if (!strcmp(how, "invalid-free")) {
        char *victim = make_victim(300);
        memset(victim, 0, 300);
        free(victim + 64);
    } else if (!strcmp(how, "smash")) {
        char *other = make_other(2008), *victim = make_victim(3000);
        memset(other, 'x', 2008 + 8);
        free(victim);
    }
}

APART static void handle_and_fail(const char *how) {
    if (!strcmp(how, "raise-again")) {
        signal(SIGSEGV, raise_again);
        fault();
    } else if (!strcmp(how, "one-shot")) {
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = say, .sa_flags = SA_RESETHAND}, NULL);
        fault();
    } else if (!strcmp(how, "abort-handled")) {
        signal(SIGABRT, say);
        abort();
    } else if (!strcmp(how, "recover")) {
        signal(SIGSEGV, jump_out);
        if (!sigsetjmp(escape, 1))
            fault();
        puts("recovered");
    }
}

APART static void fail(const char *how) {
    pthread_t thread;
    if (!strcmp(how, "segv"))
        fault();
    else if (!strcmp(how, "null-call"))
        ((void (*)(void))nowhere)();
    else if (!strcmp(how, "abort"))
        abort();
    else if (!strcmp(how, "assert"))
        assert(!"the unexpected");
    else if (!strcmp(how, "divide"))
        printf("%d\n", getpid() / zero);
    else if (!strcmp(how, "trap"))
        __builtin_trap();
    else if (!strcmp(how, "overflow"))
        recurse(0);
    else if (!strcmp(how, "thread-overflow"))
        pthread_create(&thread, NULL, overflow_thread, NULL), pthread_join(thread, NULL);
    else if (!strcmp(how, "together"))
        pthread_create(&thread, NULL, fault_together, NULL),
            pthread_create(&thread, NULL, fault_together, NULL), fault_together(NULL);
    else if (!strcmp(how, "dispositions"))
        print_dispositions();
    else if (!strcmp(how, "children"))
        crash_children(4);
    else if (strstr(how, ".so"))
        ((void (*)(int *))dlsym(dlopen(how, RTLD_NOW), "plugin_store"))(nowhere);
    misuse_heap(how);
    handle_and_fail(how);
}

int main(int count, char **arguments) {
    setvbuf(stdout, NULL, _IONBF, 0);
    pthread_barrier_init(&ready, NULL, 3);
    pthread_t thread;
    pthread_create(&thread, NULL, idle, "idle-1");
    pthread_create(&thread, NULL, idle, "\033[31mred");
    pthread_barrier_wait(&ready);
    usleep(20000);
    if (count > 2) {
        char letter;
        printf("%d\n", getpid());
        read(0, &letter, 1);
        free(malloc(1));
    }
    fail(arguments[1]);
    return 0;
}
