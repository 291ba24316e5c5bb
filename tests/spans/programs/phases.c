// Goes through marked phases, each with its own CPU time, waits, writes and blocks. With a second
// argument it goes on writing until its input ends.
#include <fcntl.h>
#include <heaptape/annotate.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline, noclone, noipa))

static char bytes[65536];
void *volatile kept;

static inline __attribute__((always_inline)) void burn(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (volatile int step = 0; step < 50000; step++)
            continue;
}

NOINLINE void early(int file, int writes) {
    burn();
    while (writes-- > 0)
        write(file, bytes, 100);
    usleep(50000);
}

NOINLINE void late(int file) {
    burn();
    write(file, bytes, sizeof bytes);
    usleep(50000);
}

int main(int count, char **words) {
    int small = creat("small <b>", 0600), large = creat("large", 0600);
    early(small, atoi(words[1]));
    free(kept = malloc(1 << 20));
    heaptape_mark("middle");
    late(large);
    puts("ready");
    fflush(stdout);
    while (count > 2 && poll(&(struct pollfd){0, POLLIN, 0}, 1, 0) == 0) {
        early(small, 10);
        late(large);
    }
    return 0;
}
