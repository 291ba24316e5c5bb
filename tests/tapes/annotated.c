// The program behind the kept live tape and ring. Its line numbers are on them, so add only at the
// end. It leaves something for each kind of record.
#include <heaptape/annotate.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static void *volatile kept;

APART static void keep(int count) {
    heaptape_tag_push("kept");
    while (count-- > 0)
        kept = memset(malloc(1000), 1, 1000);
    heaptape_tag_pop();
}

APART static void make_pool(void) {
    char *pool = mmap(NULL, 4 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pool, 1, 4 << 20);
    munmap(pool + (3 << 20), 1 << 20);
    for (int index = 0; index < 5; index++)
        heaptape_alloc("pool", pool + index * 64, 64);
}

// Sizes that do not compress, so that a small ring overflows.
APART static void churn(int count) {
    while (count-- > 0) {
        kept = malloc((size_t)rand() % 1000);
        free(kept);
    }
}

int main(void) {
    pid_t child; // a static program, which earns a warning
    posix_spawn(&child, "./static", NULL, NULL, (char *[]){"static", NULL}, (char *[]){NULL});
    wait(NULL);
    make_pool();
    keep(200);
    churn(200000);
    sleep(1);
    heaptape_mark("late");
    keep(20);
    churn(100);
    sleep(1);
    return 0;
}
