// Holds 3 MiB for a while, frees them, and only then reaches its peak of 4 MiB.
#include <heaptape/annotate.h>

#include <stdlib.h>
#include <unistd.h>

static void *volatile block;

__attribute__((noipa)) void early(void) {
    block = malloc(3 << 20);
    usleep(20000);
    free(block);
}

__attribute__((noipa)) void late(void) {
    block = malloc(4 << 20);
    usleep(20000);
    free(block);
}

int main(void) {
    early();
    heaptape_mark("\033[201~\ncaf\xe9");
    late();
}
