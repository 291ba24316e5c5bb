// Uses tags and named heaps. Its argument picks how.
#include "probe.h"

#include <heaptape/annotate.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

static char space[1 << 16];

SITE void from_pool(const char *heap, int first, int count) {
    for (int index = first; index < first + count; index++)
        heaptape_alloc(heap, space + 10 * index, 10);
}

SITE void *other_thread(void *unused) {
    use(malloc(5));
    heaptape_tag_push("<sound>");
    use(malloc(50));
    pthread_setname_np(pthread_self(), "mixer");
    heaptape_free("pool", space);
    return unused;
}

SITE void tag_blocks(void) {
    heaptape_tag_pop();
    heaptape_tag_push("level");
    use(malloc(100));
    heaptape_tag_push("textures");
    void *grown = use(realloc(use(malloc(1)), 2000));
    from_pool("pool", 0, 3);
    pthread_t thread;
    heaptape_tag_push(NULL);
    CHECK(pthread_create(&thread, NULL, other_thread, NULL) == 0);
    heaptape_tag_pop();
    pthread_join(thread, NULL);
    heaptape_tag_pop();
    free(grown);
    use(malloc(200));
    heaptape_tag_pop();
    use(malloc(7));
}

static void use_heaps(void) {
    char name[] = "arena";
    from_pool(name, 0, 1000);
    name[0] = 'A'; // the same pointer, another heap, and the same addresses
    from_pool(name, 0, 5);
    heaptape_mark("full");
    heaptape_reset("arena");
    heaptape_mark("reset");
    from_pool("arena", 0, 4);
    heaptape_free("arena", space);
    heaptape_free("arena", space + 1);
    heaptape_alloc("arena", NULL, 99);
    if (fork() == 0) {
        from_pool("arena", 1, 2);
        _exit(0);
    }
    wait(NULL);
}

static void on_timer(int number) {
    (void)number;
    heaptape_mark("tick");
}

static void tag_among_signals(void) {
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (int round = 0; round < 200000; round++) {
        heaptape_tag_push("in");
        free(use(malloc(11)));
        heaptape_tag_pop();
        free(use(malloc(22)));
    }
    signal(SIGALRM, SIG_IGN);
}

int main(int argc, char **argv) {
    if (is(argv[argc - 1], "tags"))
        tag_blocks();
    if (is(argv[argc - 1], "signals"))
        tag_among_signals();
    if (is(argv[argc - 1], "heaps"))
        use_heaps();
    for (int round = 0; is(argv[argc - 1], "twice") && round < 2; round++)
        from_pool("pool", 0, 1);
    for (int number = 0; is(argv[argc - 1], "names") && number < 66000; number++) {
        char name[16];
        snprintf(name, sizeof name, "n%d", number);
        from_pool(name, 0, 1);
        if (number % 2)
            heaptape_reset(name);
    }
    return 0;
}
