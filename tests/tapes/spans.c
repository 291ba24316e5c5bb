// The program behind the kept tape of spans. Its line numbers are on it, so add only at the end.
// It leaves something for each table and each label, and then crashes.
#define _GNU_SOURCE
#include <fcntl.h>
#include <heaptape/annotate.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile int *volatile nowhere = (int *)16;

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

APART static void spin(void) {
    while (clock() < CLOCKS_PER_SEC / 20)
        for (long long end = now() + 1000000; now() < end;)
            continue;
}

APART static void *want_lock(void *unused) {
    prctl(PR_SET_NAME, "worker");
    pthread_mutex_lock(&mutex);
    return unused;
}

APART static void hold_lock(void) {
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, want_lock, NULL);
    usleep(200000);
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
}

APART static void store(void) {
    void *block = memset(aligned_alloc(4096, 4096), 1, 4096);
    int file = open("data", O_WRONLY | O_CREAT | O_DIRECT, 0600);
    heaptape_tag_push("stored");
    for (int index = 0; index < 3; index++)
        write(file, block, 4096);
    heaptape_tag_pop();
    open("absent", O_RDONLY);
}

APART static void talk(void) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    send(ends[0], "hello", 5, 0);
    unsigned long queue = 0;
    syscall(SYS_io_setup, 1, &queue);
    syscall(SYS_io_submit, queue, 0L, NULL); // which earns a warning about one table
}

APART static void ask_parent(void) {
    for (int index = 0; index < 7; index++)
        syscall(SYS_getppid);
}

APART static void crash(void) {
    *nowhere = 1;
}

int main(void) {
    spin();
    hold_lock();
    heaptape_mark("middle");
    store();
    talk();
    ask_parent();
    crash();
    return 0;
}
