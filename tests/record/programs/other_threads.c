// Prints "ready" and reads a line. Meanwhile other threads do what the argument says.
#include "probe.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>

static volatile bool ending;

// It waits in the middle of a write that nobody reads.
static void *flood(void *unused) {
    int ends[2];
    CHECK(pipe(ends) == 0 && write(ends[1], calloc(1 << 20, 1), 1 << 20) < 0);
    return unused;
}

static int count_module(struct dl_phdr_info *module, size_t size, void *count) {
    return ++*(int *)count, 0;
}

// Each child needs the loader's list, as a C++ exception or a backtrace may.
static void *keep_forking(void *unused) {
    while (!ending) {
        pid_t child = fork();
        if (child == 0) {
            int count = 0;
            alarm(20);
            dl_iterate_phdr(count_module, &count);
            _exit(count == 0);
        }
        await_success(child);
    }
    return unused;
}

static void *rest(void *status) {
    if (status)
        *(volatile int *)status = open("/proc/thread-self/status", O_RDONLY);
    for (;;)
        pause();
}

// Starts another program as soon as the first of many threads is traced.
static void *exec_in_pause(void *status) {
    char text[2000] = "";
    while (pread(*(int *)status, text, sizeof text - 1, 0) > 0 && strstr(text, "TracerPid:\t0")) {
    }
    execlp("echo", "echo", "replaced", NULL);
    _exit(1);
}

static void start_crowd(void) {
    static volatile int status = -1;
    pthread_t thread;
    for (int index = 0; index < 100; index++)
        CHECK(pthread_create(&thread, NULL, rest, index ? NULL : (void *)&status) == 0);
    while (status < 0) {
    }
    CHECK(pthread_create(&thread, NULL, exec_in_pause, (void *)&status) == 0);
}

int main(int count, char **arguments) {
    pthread_t thread;
    bool forks = is(arguments[1], "fork");
    if (is(arguments[1], "exec"))
        start_crowd();
    else
        CHECK(pthread_create(&thread, NULL, forks ? keep_forking : flood, NULL) == 0);
    dprintf(1, "ready\n");
    CHECK(read(0, &(char){0}, 1) >= 0);
    ending = true;
    return forks && pthread_join(thread, NULL) != 0;
}
