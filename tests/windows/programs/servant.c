// Prints its id, then follows lines of the form COMMAND NUMBER and answers each with "done".
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#define SITE __attribute__((noipa))

static void *volatile kept[1 << 20], *volatile last;
static long kept_count;

SITE void keep(long count) {
    while (count-- > 0)
        kept[kept_count++] = malloc(1001);
}

SITE void drop(long count) {
    while (count-- > 0)
        free(kept[--kept_count]);
}

SITE void fill(long size) {
    last = memset(malloc(size), 1, size);
}

SITE void churn(long count) {
    while (count-- > 0)
        free(last = malloc(2002 + count % 61));
}

int main(void) {
    static const struct {
        const char *name;
        void (*run)(long);
    } commands[] = {{"keep", keep}, {"drop", drop}, {"fill", fill}, {"churn", churn}};
    printf("%lu\n", GetCurrentProcessId());
    fflush(stdout);
    char name[16];
    for (long number; scanf("%15s %ld", name, &number) == 2; puts("done"), fflush(stdout))
        for (size_t index = 0; index < sizeof commands / sizeof *commands; index++)
            if (strcmp(name, commands[index].name) == 0)
                commands[index].run(number);
}
