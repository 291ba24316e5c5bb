// Waits in ways whose reasons and wakers are known. Prints, for each function that waits, its name
// and the nanoseconds that it took.
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline, noclone, noipa))
#define TIMED(call)                                                                                \
    do {                                                                                           \
        long long start = now();                                                                   \
        call();                                                                                    \
        printf("%s %lld\n", #call, now() - start);                                                 \
    } while (0)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t held, first_link, second_link;
static int client, server, pipe_ends[2];

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static pthread_t start(void *(*work)(void *), const char *name) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_setname_np(thread, name);
    return thread;
}

NOINLINE void take_naps(void) {
    for (int nap = 0; nap < 5; nap++)
        usleep(100000);
}

NOINLINE void let_go(void) {
    pthread_mutex_unlock(&mutex);
}

NOINLINE void *hold(void *unused) {
    pthread_mutex_lock(&mutex);
    sem_post(&held);
    usleep(500000);
    let_go();
    return unused;
}

NOINLINE void want_lock(void) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

NOINLINE void *send_late(void *unused) {
    usleep(300000);
    write(client, "x", 1);
    usleep(300000);
    write(pipe_ends[1], "x", 1);
    return unused;
}

NOINLINE void want_packet(void) {
    read(server, &(char){0}, 1);
}

NOINLINE void want_pipe(void) {
    read(pipe_ends[0], &(char){0}, 1);
}

static void connect_loopback(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    bind(listener, (struct sockaddr *)&address, size);
    listen(listener, 1);
    getsockname(listener, (struct sockaddr *)&address, &size);
    client = socket(AF_INET, SOCK_STREAM, 0);
    connect(client, (struct sockaddr *)&address, size);
    server = accept(listener, NULL, NULL);
}

NOINLINE void *begin_chain(void *unused) {
    usleep(300000);
    sem_post(&first_link);
    return unused;
}

NOINLINE void *pass_on(void *unused) {
    sem_wait(&first_link);
    sem_post(&second_link);
    return unused;
}

NOINLINE void end_chain(void) {
    sem_wait(&second_link);
}

NOINLINE void wait_in_all_ways(void) {
    TIMED(take_naps);
    pthread_t holder = start(hold, "holder");
    sem_wait(&held);
    TIMED(want_lock);
    pthread_join(holder, NULL);
    connect_loopback();
    pipe(pipe_ends);
    pthread_t sender = start(send_late, "sender");
    TIMED(want_packet);
    TIMED(want_pipe);
    pthread_join(sender, NULL);
    start(begin_chain, "first");
    start(pass_on, "middle");
    TIMED(end_chain);
    printf("mutex %lld\n", (long long)&mutex);
}

NOINLINE void *be_stuck(void *unused) {
    want_lock();
    return unused;
}

NOINLINE void write_directly(const char *path) {
    enum {
        BLOCK = 65536
    };
    void *block = memset(aligned_alloc(4096, BLOCK), 1, BLOCK);
    int file = open(path, O_WRONLY | O_CREAT | O_DIRECT, 0600);
    if (file < 0)
        exit(3);
    posix_fallocate(file, 0, (off_t)20 * BLOCK);
    for (int index = 0; index < 20; index++)
        write(file, block, BLOCK);
}

NOINLINE void ask_parent(int times) {
    while (times-- > 0)
        syscall(SYS_getppid);
}

NOINLINE void *spin(void *unused) {
    for (long long end = now() + 400000000; now() < end;)
        continue;
    return unused;
}

static void pause_after(const char *news) {
    puts(news);
    fflush(stdout);
    getchar();
}

// After "later", it waits for a line before and after its work.
int main(int count, char **words) {
    (void)count;
    int is_late = strcmp(words[1], "later") == 0;
    words += 1 + is_late;
    if (is_late)
        pause_after("ready");
    if (strcmp(words[0], "all") == 0) {
        wait_in_all_ways();
    } else if (strcmp(words[0], "disk") == 0) {
        write_directly(words[1]);
    } else if (strcmp(words[0], "calls") == 0) {
        ask_parent(atoi(words[1]));
    } else if (strcmp(words[0], "crowd") == 0) {
        start(spin, "rival");
        spin(NULL);
    } else if (strcmp(words[0], "stuck") == 0) {
        pthread_mutex_lock(&mutex);
        start(be_stuck, "stuck");
        pause_after("ready");
    }
    if (is_late)
        pause_after("done 0");
    return 0;
}
