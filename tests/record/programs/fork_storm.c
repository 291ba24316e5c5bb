// fork_storm fork|_Fork|clone|vfork COUNT: makes children while other threads allocate.
#include "probe.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

static atomic_bool done;

// Missing before glibc 2.34.
extern pid_t _Fork(void) __attribute__((weak));

static void *churn(void *unused) {
    while (!done) {
        for (int count = 0; count < 50; count++)
            free(use(malloc(64)));
        usleep(1000);
    }
    return unused;
}

// The block comes from the thread's cache, which takes none of the locks that only fork resets.
SITE void in_child(void) {
    use(malloc(333));
}

SITE void in_parent(void) {
    free(use(malloc(333)));
}

static pid_t start_child(const char *way, const char *program) {
    if (is(way, "vfork")) {
        pid_t child = vfork();
        if (child == 0)
            _exit(execl(program, program, "child", NULL));
        return child;
    }
    if (is(way, "fork"))
        return fork();
    return is(way, "_Fork") && _Fork ? _Fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

int main(int count, char **arguments) {
    if (count == 2) {
        in_child();
        return 0;
    }
    pthread_t threads[8];
    for (int index = 0; index < 8; index++)
        pthread_create(&threads[index], NULL, churn, NULL);
    for (int left = atoi(arguments[2]); left > 0; left--) {
        in_parent();
        pid_t child = start_child(arguments[1], arguments[0]);
        if (child == 0) {
            in_child();
            _exit(0);
        }
        await_success(child);
    }
    done = true;
    for (int index = 0; index < 8; index++)
        pthread_join(threads[index], NULL);
}
