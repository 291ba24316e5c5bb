// io_hazards WHAT: makes file and socket calls where a hook could do harm.
#include "probe.h"

#include <arpa/inet.h>
#include <execinfo.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

static char bytes[4096];
static int silent[2], file;
static volatile pid_t blocked;

static int create(const char *path) {
    int made = open(path, O_WRONLY | O_CREAT, 0600);
    CHECK(made >= 0);
    return made;
}

static void put(int descriptor, int size) {
    CHECK(write(descriptor, bytes, size) == size);
}

static void await_blocked(void) {
    char path[64], state[8] = "";
    while (strncmp(state, "0 ", 2) != 0 && usleep(1000) == 0) {
        sprintf(path, "/proc/self/task/%d/syscall", blocked);
        int status = open(path, O_RDONLY);
        read(status, state, 2);
        close(status);
    }
}

static void clean_up(void *unused) {
    put(file, 5);
}

static void *block(void *unused) {
    pthread_cleanup_push(clean_up, NULL);
    blocked = gettid();
    read(silent[0], bytes, 1);
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancel(void) {
    for (int round = 0; round < 20; round++) {
        pthread_t thread;
        void *result;
        blocked = 0;
        CHECK(pthread_create(&thread, NULL, block, NULL) == 0);
        await_blocked();
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED);
    }
}

static sigjmp_buf escape;
static pthread_t main_thread;
static int depth_in_handler;

SITE void leave_call(int number) {
    free(use(malloc(33)));
    put(file, 1);
    depth_in_handler = backtrace((void *[64]){0}, 64);
    siglongjmp(escape, 1);
}

static void *interrupt(void *unused) {
    await_blocked();
    pthread_kill(main_thread, SIGUSR1);
    return NULL;
}

// The stream reads with __read_nocancel, whose system call lies in its first five bytes.
static void jump(void) {
    backtrace((void *[1]){0}, 1);
    signal(SIGUSR1, leave_call);
    main_thread = pthread_self();
    blocked = gettid();
    sprintf(bytes, "/proc/self/fd/%d", silent[0]);
    FILE *stream = fopen(bytes, "rc");
    for (volatile int round = 0; round < 100; round++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, interrupt, NULL) == 0);
        if (sigsetjmp(escape, 1) == 0)
            round % 2 ? getc_unlocked(stream) : read(silent[0], bytes, 1);
        pthread_join(thread, NULL);
        CHECK(depth_in_handler >= 6);
    }
}

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void *answer_late(void *unused) {
    await_blocked();
    long start = now();
    usleep(200000);
    long length = now() - start;
    put(silent[1], 3);
    return (void *)length;
}

// Prints the nanoseconds that the read must have taken at least, and at most.
static void slow(void) {
    pthread_t thread;
    void *least;
    blocked = gettid();
    CHECK(pthread_create(&thread, NULL, answer_late, NULL) == 0);
    long start = now();
    CHECK(read(silent[0], bytes, 3) == 3);
    long most = now() - start;
    pthread_join(thread, &least);
    printf("%ld %ld", (long)least, most);
}

static volatile int handled;

static void write_in_handler(int number) {
    put(silent[1], 1);
    CHECK(read(silent[0], bytes, 1) == 1);
    put(file, 1);
    handled++;
}

// Prints how many bytes it has written.
static void storm(void) {
    signal(SIGALRM, write_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    int rounds = 0;
    for (; handled < 1000; rounds++)
        put(file, 1);
    signal(SIGALRM, SIG_IGN);
    printf("%d", rounds + handled);
}

static void on_small_stack(void) {
    put(create("small"), 9);
    open("missing", O_RDONLY);
}

static void small_stack(void) {
    char *memory = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory, 4096, PROT_NONE) == 0);
    static ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = memory + 4096, .ss_size = 4096};
    inner.uc_link = &outer;
    makecontext(&inner, on_small_stack, 0);
    swapcontext(&outer, &inner);
}

static void bad_arguments(void) {
    void *nowhere = use((void *)8);
    int datagrams = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    CHECK(open(nowhere, O_RDONLY) == -1 && errno == EFAULT);
    CHECK(connect(datagrams, nowhere, 16) == -1 && errno == EFAULT);
    CHECK(sendto(datagrams, bytes, 1, 0, nowhere, 16) == -1 && errno == EFAULT);
    CHECK(sendmsg(datagrams, nowhere, 0) == -1 && errno == EFAULT);
    CHECK(recvmsg(datagrams, nowhere, 0) == -1 && errno == EFAULT);
    CHECK(recvmmsg(datagrams, nowhere, 1, 0, NULL) == -1 && errno == EFAULT);
    CHECK(recvfrom(datagrams, bytes, 1, 0, nowhere, nowhere) == -1 && errno == EAGAIN);
    CHECK(write(-1, bytes, 1) == -1 && errno == EBADF && close(999) == -1 && errno == EBADF);
    errno = EDOM;
    put(create("fine"), 1);
    CHECK(errno == EDOM);
}

#define KILL_FOR(call)                                                                             \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

static void enter_sandbox(bool by_prctl) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        KILL_FOR(statx),
        KILL_FOR(getsockname),
        KILL_FOR(getpeername),
        KILL_FOR(getsockopt),
        KILL_FOR(fcntl),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(by_prctl
              ? !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
              : !syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
}

static void work_in_sandbox(void) {
    put(file, 10);
    int first = create("first"), ends[2];
    put(first, 100);
    CHECK(close(first) == 0 && create("second") == first);
    put(first, 1000);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    put(ends[0], 7);
}

// Reads sizes, and writes that many bytes to a file and a connection that it has had all along.
static void serve(void) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (void *)&address, &(socklen_t){sizeof address}) == 0);
    CHECK(connect(client, (void *)&address, sizeof address) == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, block, NULL) == 0);
    dprintf(1, "%d\n", ntohs(address.sin_port));
    for (int size; scanf("%d", &size) == 1; dprintf(1, "done\n")) {
        if (size == 0) {
            enter_sandbox(true);
        } else if (size < 0) {
            CHECK(dup2(create("next"), file) == file);
        } else {
            put(file, size);
            put(client, size);
        }
    }
}

static void strict(void) {
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, NULL) == 0);
    put(file, 1);
    syscall(SYS_exit, 0);
}

#define WAY(name) is(what, #name) ? name

int main(int count, char **arguments) {
    const char *what = arguments[1];
    file = create("file");
    CHECK(pipe(silent) == 0);
    if (is(what, "prctl") || is(what, "seccomp") || is(what, "exec"))
        enter_sandbox(!is(what, "seccomp"));
    if (is(what, "exec"))
        execl(arguments[0], arguments[0], "sandboxed", NULL);
    // clang-format off
    (WAY(cancel) : WAY(jump) : WAY(slow) : WAY(storm) : WAY(small_stack) : WAY(bad_arguments)
     : WAY(strict) : WAY(serve) : work_in_sandbox)();
    // clang-format on
}
