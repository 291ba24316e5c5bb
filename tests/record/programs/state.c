// Prints what a program inherits or could notice about itself, after it has allocated.
#include "probe.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static void print_lines(const char *path, const char *const *prefixes) {
    FILE *file = fopen(path, "r");
    for (char line[256]; fgets(line, sizeof line, file);)
        for (const char *const *prefix = prefixes; *prefix; prefix++)
            if (strncmp(line, *prefix, strlen(*prefix)) == 0)
                fputs(line, stdout);
    fclose(file);
}

int main(int count, char **arguments) {
    for (int round = 0; round < 100000; round++)
        free(use(malloc(16)));
    for (int index = 0; index < count; index++)
        printf("argument [%s]\n", arguments[index]);
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            printf("descriptor %d %x %x\n", descriptor, fcntl(descriptor, F_GETFD),
                   fcntl(descriptor, F_GETFL));
    print_lines("/proc/self/status",
                (const char *const[]){"Name", "Umask", "Threads", "SigBlk", "SigIgn", "SigCgt",
                                      "SigPnd", "TracerPid", "NoNewPrivs", "Cpus_allowed", NULL});
    print_lines("/proc/self/limits", (const char *const[]){"Max", NULL});
    int reaper = -1, death_signal = -1;
    prctl(PR_GET_CHILD_SUBREAPER, &reaper);
    prctl(PR_GET_PDEATHSIG, &death_signal);
    printf("reaper %d, death signal %d, priority %d, policy %d\n", reaper, death_signal,
           getpriority(PRIO_PROCESS, 0), sched_getscheduler(0));
    printf("children %d, loader error %d\n", waitpid(-1, NULL, WNOHANG), dlerror() != NULL);
}
