// Allocates in two threads, a forked child and a program that it starts, checks its blocks, and
// exits with 6. `errand ROUNDS [crash|wait]`: it then aborts, or first waits for its input to end.
#include "../../record/programs/probe.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    HELD = 64
};

static long rounds;

SITE void keep(void) {
    for (int count = 0; count < 7; count++)
        use(malloc(1000));
}

SITE void *churn(void *seed) {
    unsigned state = (uintptr_t)seed;
    unsigned char *held[HELD] = {0};
    uintptr_t sum = 0;
    for (long round = 0; round < rounds; round++) {
        int place = rand_r(&state) % HELD;
        size_t size = 1 + rand_r(&state) % 1000;
        CHECK(!held[place] || *held[place] == place);
        if (round % 4 != 0) {
            free(held[place]);
            held[place] = NULL;
        }
        CHECK(held[place] = realloc(held[place], size));
        *held[place] = place;
        sum += size;
    }
    for (int place = 0; place < HELD; place++)
        free(held[place]);
    return (void *)sum;
}

static void work(const char *name) {
    pthread_t thread;
    void *other, *own;
    CHECK(pthread_create(&thread, NULL, churn, (void *)1) == 0);
    own = churn((void *)2);
    CHECK(pthread_join(thread, &other) == 0);
    CHECK(munmap(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 20) == 0);
    dprintf(1, "%s %p %p\n", name, own, other);
}

int main(int count, char **words) {
    const char *way = count > 2 ? words[2] : "";
    rounds = atol(words[1]);
    if (is(way, "started")) {
        work("started");
        return 0;
    }
    dprintf(1, "begun\n");
    for (char letter; is(way, "wait") && read(0, &letter, 1) > 0;)
        ;
    keep();
    work("first");
    pid_t child = fork();
    if (child == 0) {
        work("forked");
        execl(words[0], words[0], words[1], "started", NULL);
        _exit(1);
    }
    await_success(child);
    work("last");
    if (is(way, "crash")) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        abort();
    }
    return 6;
}
