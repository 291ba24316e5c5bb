// A process to dump. Its threads wait in several kinds of call, and complain if one fails. It
// prints its pid, and at the end of its input, how many signals it has had and what its writer
// wrote. With the argument "writer", one more thread is in the middle of a write until then.
// With "vfork", it is in uninterruptible sleep instead.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

enum {
    MIB = 1 << 20
};

char *greeting, *secret, *shared, *zeros, *protected;
static int channel[2];
static _Atomic int signals;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
__thread int own = 77;

static void count_signal(int number) {
    signals++;
}

static inline __attribute__((always_inline)) int poll_once(int set) {
    struct epoll_event event;
    return epoll_wait(set, &event, 1, -1);
}

APART static void *poller(void *unused) {
    printf("epoll_wait returned %d\n", poll_once(epoll_create1(0)));
    return NULL;
}

APART static void *sleeper(void *unused) {
    printf("nanosleep returned %d\n", nanosleep(&(struct timespec){3600}, NULL));
    return NULL;
}

APART static void *locker(void *unused) {
    printf("the lock returned %d\n", pthread_mutex_lock(&held));
    return NULL;
}

APART static void rest_in_handler(int number) {
    printf("pause returned %d\n", pause());
}

APART static void *signalled(void *unused) {
    sigaltstack(&(stack_t){.ss_sp = malloc(MIB), .ss_size = MIB}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = rest_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    return unused;
}

APART static void *writer(void *unused) {
    long written = write(channel[1], zeros, MIB);
    close(channel[1]);
    return (void *)written;
}

APART static void *forker(void *unused) {
    char letter;
    if (vfork() == 0)
        _exit((int)read(0, &letter, 1));
    close(channel[1]);
    return NULL;
}

static char *map(size_t size, int flags) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static void fill_memory(void) {
    greeting = strdup("hello from the heap");
    secret = map(MIB, MAP_PRIVATE);
    for (int index = 0; index < 26; index++)
        secret[index] = (char)('Z' - index);
    madvise(secret, MIB, MADV_DONTDUMP);
    shared = strcpy(map(64 * MIB, MAP_SHARED) + MIB, "in shared memory");
    protected = strcpy(map(MIB, MAP_PRIVATE), "behind a protection");
    mprotect(protected, MIB, PROT_NONE);
    zeros = memset(map(1024 * MIB, MAP_PRIVATE), 0, 64 * MIB);
}

int main(int count, char **arguments) {
    setvbuf(stdout, NULL, _IONBF, 0);
    fill_memory();
    pthread_mutex_lock(&held);
    sigset_t counted;
    sigemptyset(&counted);
    sigaddset(&counted, SIGRTMIN);
    signal(SIGRTMIN, count_signal);
    pthread_sigmask(SIG_BLOCK, &counted, NULL);
    void *(*const jobs[])(void *) = {
        poller, sleeper,   locker,
        locker, signalled, count > 1 && !strcmp(arguments[1], "vfork") ? forker : writer};
    pthread_t thread;
    pipe(channel);
    for (int index = 0; index < 5 + (count > 1); index++)
        pthread_create(&thread, NULL, jobs[index], NULL);
    pthread_sigmask(SIG_UNBLOCK, &counted, NULL);
    printf("%d\n", getpid());
    char bytes[4096];
    long result = read(0, bytes, 1);
    void *written = NULL;
    while (count > 1 && read(channel[0], bytes, sizeof bytes) > 0)
        continue;
    if (count > 1)
        pthread_join(thread, &written);
    printf("read %ld, signals %d, wrote %ld\n", result, signals, (long)written);
    return own - 77;
}
