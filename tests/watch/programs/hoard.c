// Prints its id, then follows lines of the form COMMAND NUMBER and answers each with "done".
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noipa))

static void *volatile kept[1 << 20], *volatile last;
static long kept_count;

SITE void keep(long count) {
    while (count-- > 0)
        kept[kept_count++] = malloc(100);
}

SITE void drop(long count) {
    while (count-- > 0)
        free(kept[--kept_count]);
}

SITE void large(long size) {
    last = malloc(size);
}

SITE void churn(long count) {
    while (count-- > 0)
        free(last = malloc(1024));
}

SITE void deep(long depth) {
    if (depth > 0)
        deep(depth - 1);
    else
        last = malloc(1 << 26);
}

SITE void child(long count) {
    if (fork() == 0) {
        churn(count);
        _exit(0);
    }
    wait(NULL);
}

int main(void) {
    static const struct {
        const char *name;
        void (*run)(long);
    } commands[] = {{"keep", keep},   {"drop", drop}, {"large", large},
                    {"churn", churn}, {"deep", deep}, {"child", child}};
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    dprintf(1, "%d\n", getpid());
    char name[16];
    for (long number; scanf("%15s %ld", name, &number) == 2; dprintf(1, "done\n"))
        for (size_t index = 0; index < sizeof commands / sizeof *commands; index++)
            if (strcmp(name, commands[index].name) == 0)
                commands[index].run(number);
}
