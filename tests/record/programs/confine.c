// confine WAY...: gives up rights, then allocates in itself, in a new thread and in a child.
#include "probe.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

SITE void *when_confined(void *unused) {
    use(malloc(88));
    return unused;
}

static void confine(const char *way) {
    if (is(way, "chroot"))
        CHECK(mkdir("empty", 0555) == 0 && chroot("empty") == 0 && chdir("/") == 0);
    else if (is(way, "user"))
        CHECK(chdir("/") == 0 && setgid(65534) == 0 && setuid(65534) == 0);
    else if (is(way, "descriptors"))
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    else if (is(way, "files"))
        CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0);
    else if (is(way, "locked"))
        CHECK(mlockall(MCL_FUTURE | MCL_ONFAULT) == 0);
    else if (is(way, "counter"))
        CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    else
        CHECK(is(way, "undumpable") && prctl(PR_SET_DUMPABLE, 0) == 0);
}

int main(int count, char **arguments) {
    for (int index = 1; index < count; index++)
        confine(arguments[index]);
    when_confined(NULL);
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    CHECK(pthread_create(&thread, &small, when_confined, NULL) == 0);
    pthread_join(thread, NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(when_confined(NULL) != NULL);
    await_success(child);
}
