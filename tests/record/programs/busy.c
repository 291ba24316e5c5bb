// busy KIND THREADS [PLUGIN]: every thread does one kind of work and checks its results, until
// SIGTERM. Prints "ready" at first and "sound" at the end.
#include "probe.h"

#include <alloca.h>
#include <dlfcn.h>
#include <fenv.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <time.h>

static volatile sig_atomic_t ending;
static const char *kind, *plugin;

static void in_malloc(void) {
    unsigned char *blocks[64];
    for (size_t index = 0; index < 64; index++)
        CHECK(blocks[index] = memset(malloc(1 + index * 97), index, 1 + index * 97));
    for (size_t index = 0; index < 64; index++) {
        CHECK((blocks[index] = realloc(blocks[index], 9000 - index))[0] == index);
        free(blocks[index]);
    }
}

static void in_dlopen(void) {
    void *library = dlopen(plugin, RTLD_NOW);
    CHECK(library && dlclose(library) == 0 && !dlopen("/no/such/library", RTLD_NOW));
    for (volatile int turn = 0; turn < 300; turn++) {
    }
    const char *message = dlerror();
    CHECK(message && strstr(message, "/no/such/library"));
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

// No wait may fail or end early.
static void asleep(void) {
    double start = now();
    int waiter = epoll_create1(0);
    sigset_t none;
    sigemptyset(&none);
    struct timespec moment = {0, 5000000};
    CHECK(nanosleep(&moment, NULL) == 0 || ending);
    CHECK(poll(NULL, 0, 5) == 0 || ending);
    CHECK(pselect(0, NULL, NULL, NULL, &moment, &none) == 0 || ending);
    CHECK(epoll_wait(waiter, &(struct epoll_event){0}, 1, 5) == 0 || ending);
    CHECK((sigtimedwait(&none, NULL, &moment) < 0 && errno == EAGAIN) || ending);
    CHECK(now() - start >= 0.025 || ending);
    close(waiter);
}

#define EACH(step) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" step "\n.endr\n"
#define HOLD(move, name, size)                                                                     \
    __asm__ volatile(                                                                              \
        EACH(move " \\n*" size "(%0), %%" name                                                     \
                  "\\n") "fldpi; std\n"                                                            \
                         "mov %0, -128(%%rsp); mov $3000000, %%ecx\n"                              \
                         "1: dec %%ecx; jnz 1b\n"                                                  \
                         "cld; fstpl (%2); mov -128(%%rsp), %%rcx; mov %%rcx, (%3)\n" EACH(        \
                             move " %%" name "\\n, \\n*" size "(%1)")                              \
        :                                                                                          \
        : "r"(before), "r"(after), "r"(&pi), "r"(&red_zone)                                        \
        : "rcx", "memory", "cc")

static void in_vectors(void) {
    // With both of these, the compiler describes the frame by expressions.
    _Alignas(64) char aligned[64];
    use(aligned), use(alloca(1 + random() % 64));
    unsigned char before[1024], after[1024];
    for (size_t index = 0; index < sizeof before; index++)
        before[index] = after[index] = random();
    double pi;
    void *red_zone;
    fesetround(FE_UPWARD);
    errno = EDOM;
    if (__builtin_cpu_supports("avx512f"))
        HOLD("vmovups", "zmm", "64");
    else if (__builtin_cpu_supports("avx"))
        HOLD("vmovups", "ymm", "32");
    else
        HOLD("movups", "xmm", "16");
    CHECK(errno == EDOM || getenv("SPARE_ERRNO"));
    CHECK(memcmp(before, after, sizeof before) == 0 && red_zone == before && pi > 3.14 &&
          pi < 3.15);
    CHECK(fegetround() == FE_UPWARD && (__builtin_ia32_stmxcsr() >> 13 & 3) == 2);
}

// A blocked signal stays pending, and the mask and the alternate stack stay as they are.
static void *work(void *unused) {
    static __thread char room[65536];
    stack_t stack = {room, 0, sizeof room};
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    CHECK(sigaltstack(&stack, NULL) == 0 && pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
    if (!is(kind, "asleep"))
        raise(SIGURG);
    void (*turn)(void) = is(kind, "malloc")   ? in_malloc
                         : is(kind, "dlopen") ? in_dlopen
                         : is(kind, "asleep") ? asleep
                                              : in_vectors;
    while (!ending)
        turn();
    CHECK(is(kind, "asleep") || (sigpending(&set) == 0 && sigismember(&set, SIGURG)));
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0 && sigismember(&set, SIGURG));
    CHECK(!sigismember(&set, SIGUSR1) && sigaltstack(NULL, &stack) == 0 && stack.ss_sp == room);
    return unused;
}

static void end(int number) {
    ending = true;
}

int main(int count, char **arguments) {
    kind = arguments[1];
    plugin = arguments[3];
    signal(SIGTERM, end);
    pthread_t threads[16];
    int others = atoi(arguments[2]) - 1;
    for (int index = 0; index < others; index++)
        CHECK(pthread_create(&threads[index], NULL, work, NULL) == 0);
    dprintf(1, "ready\n");
    work(NULL);
    for (int index = 0; index < others; index++)
        pthread_join(threads[index], NULL);
    dprintf(1, "sound\n");
}
