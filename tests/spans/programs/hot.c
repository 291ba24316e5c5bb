// Burns CPU time in ways whose shares and stacks are known. Prints the nanoseconds that it used.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline, noclone, noipa))

static long long cpu_time(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline __attribute__((always_inline)) void burn(long long milliseconds) {
    long long end = cpu_time(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000000;
    while (cpu_time(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int step = 0; step < 50000; step++)
            continue;
}

NOINLINE void seventy(void) {
    burn(70);
}

NOINLINE void thirty(void) {
    burn(30);
}

NOINLINE void split(int rounds) {
    for (int round = 0; round < rounds; round++) {
        seventy();
        thirty();
    }
}

NOINLINE void at_the_bottom(void) {
    burn(300);
}

// Each level has a frame of `size` bytes, which needs a frame pointer.
NOINLINE void descend(int levels, size_t size) {
    char room[size];
    memset(room, levels, size);
    if (levels > 1)
        descend(levels - 1, size);
    else
        at_the_bottom();
    __asm__ volatile("" : : "r"(room) : "memory");
}

NOINLINE void in_handler(int number) {
    (void)number;
    burn(200);
}

NOINLINE void in_system_calls(void) {
    long long end = cpu_time(CLOCK_THREAD_CPUTIME_ID) + 200000000;
    while (cpu_time(CLOCK_THREAD_CPUTIME_ID) < end)
        syscall(SYS_getppid);
}

NOINLINE void in_vdso(void) {
    long long end = cpu_time(CLOCK_THREAD_CPUTIME_ID) + 200000000;
    while (cpu_time(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int step = 0; step < 1000; step++)
            cpu_time(CLOCK_MONOTONIC);
}

NOINLINE void *in_thread(void *name) {
    pthread_setname_np(pthread_self(), name);
    burn(200);
    return NULL;
}

static void *be_brief(void *unused) {
    burn(2);
    return unused;
}

static void run_brief_threads(void) {
    for (int round = 0; round < 100; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, be_brief, NULL);
        pthread_join(thread, NULL);
    }
}

NOINLINE void in_child(void) {
    burn(300);
}

// It calls its argument, with a frame pointer.
static const unsigned char caller[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
void *volatile kept;

NOINLINE void under_generated(void) {
    kept = malloc(1234);
    burn(100);
    usleep(100000);
    write(1, "", 0);
}

NOINLINE void generate(void) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, caller, sizeof caller);
    fprintf(map, "nonsense\n%lx %zx first <script>\n", (unsigned long)code, sizeof caller);
    fflush(map);
    ((void (*)(void (*)(void)))code)(under_generated);
    // Until the recording has seen the first name.
    puts(path);
    fflush(stdout);
    getchar();
    fprintf(map, "%lx %zx second\n", (unsigned long)code, sizeof caller);
    fflush(map);
    usleep(1000000);
    ((void (*)(void (*)(void)))code)(under_generated);
}

static void in_threads(void) {
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, in_thread, "left");
    pthread_create(&threads[1], NULL, in_thread, "right");
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

int main(int count, char **words) {
    const char *mode = words[1];
    if (strcmp(mode, "later") == 0) {
        puts("ready");
        fflush(stdout);
        getchar();
        mode = words[2];
        count = 0;
    }
    if (strcmp(mode, "split") == 0)
        split(count > 2 ? atoi(words[2]) : 10);
    else if (strcmp(mode, "deep") == 0)
        descend(atoi(words[2]), (size_t)atoi(words[3]));
    else if (strcmp(mode, "signal") == 0 && signal(SIGUSR1, in_handler) != SIG_ERR)
        raise(SIGUSR1);
    else if (strcmp(mode, "kernel") == 0)
        in_system_calls();
    else if (strcmp(mode, "vdso") == 0)
        in_vdso();
    else if (strcmp(mode, "threads") == 0)
        in_threads();
    else if (strcmp(mode, "generated") == 0)
        generate();
    else if (strcmp(mode, "brief") == 0)
        run_brief_threads();
    else if (strcmp(mode, "fork") == 0 && fork() == 0)
        return in_child(), kept = malloc(77), 0;
    wait(NULL);
    printf("%lld\n", cpu_time(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
