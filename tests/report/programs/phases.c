// Has blocks of each lifetime type between two marks. The argument is how many more to leak.
#include <heaptape/annotate.h>
#include <stdlib.h>
#include <sys/prctl.h>

#ifndef SITE
#define SITE __attribute__((noinline))
#endif
#ifdef MOVED
#line 500
#endif

static void *volatile blocks[4];

static SITE void standing(void) {
    blocks[0] = malloc(1000);
}

static SITE void released(void) {
    blocks[1] = malloc(20000);
}

static SITE void churned(void) {
    for (int round = 0; round < 10; round++) {
        blocks[2] = malloc(30);
        free(blocks[2]);
    }
}

static SITE void gained(void) {
    blocks[3] = malloc(400);
}

static SITE void work(int leaks) {
    churned();
    for (int round = 0; round < leaks; round++)
        gained();
}

int main(int argc, char **argv) {
    prctl(PR_SET_NAME, "=1+1,\"x\"");
    standing();
    released();
    heaptape_mark("begin");
    work(5 + (argc > 1 ? atoi(argv[1]) : 0));
    free(blocks[1]);
    heaptape_mark("done");
    free(blocks[0]);
    return 0;
}
