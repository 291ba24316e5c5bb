// Changes its address space. Prints "ready", then follows lines of the form COMMAND NUMBER and
// answers each with "done". Functions named in_* are the sites that tests look for.
#include "probe.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define PAGE 4096L
#define WRITABLE (PROT_READ | PROT_WRITE)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)
#define AREA ((char *)0x200000000000) // of 256 pages, where nothing else maps

static inline __attribute__((always_inline)) char *map(void *place, long pages, int flags) {
    char *start = mmap(place, pages * PAGE, WRITABLE, flags, -1, 0);
    CHECK(start != MAP_FAILED);
    return start;
}

SITE char *in_whole(void) {
    return map(NULL, 100, PRIVATE);
}

SITE void in_overlay(char *place) {
    map(place, 7, PRIVATE | MAP_FIXED);
}

// 100 - 1 - 10 - 20 - 7 pages stay, in three parts.
static void cut(void) {
    char *start = in_whole();
    CHECK(munmap(start, 1) == 0 && munmap(start + 90 * PAGE, 10 * PAGE) == 0);
    CHECK(munmap(start + 30 * PAGE, 20 * PAGE) == 0);
    in_overlay(start + 60 * PAGE);
}

SITE void in_kinds(void) {
    CHECK(mmap(NULL, 1, WRITABLE, PRIVATE, -1, 0) != MAP_FAILED);
    map(NULL, 2, MAP_SHARED | MAP_ANONYMOUS);
    map(NULL, 3, PRIVATE | MAP_STACK);
    CHECK(mmap(NULL, 4 * PAGE, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0) !=
          MAP_FAILED);
}

SITE char *in_source(int flags) {
    return map(NULL, 10, flags);
}

#define REMAP(name, ...)                                                                           \
    SITE void name(char *start) {                                                                  \
        CHECK(mremap(start, __VA_ARGS__) != MAP_FAILED);                                           \
    }

REMAP(in_shrink, 10 * PAGE, 4 * PAGE, 0)
REMAP(in_regrow, 4 * PAGE, 9 * PAGE, 0)
REMAP(in_move, 10 * PAGE, 5000 * PAGE, MREMAP_MAYMOVE)
REMAP(in_move_part, 2 * PAGE, 3 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, AREA)
REMAP(in_second_view, 0, 6 * PAGE, MREMAP_MAYMOVE)
REMAP(in_move_and_keep, 10 * PAGE, 10 * PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL)

static void remap(void) {
    char *start = in_source(PRIVATE);
    in_shrink(start);
    in_regrow(start);
    in_move(in_source(PRIVATE));
    in_move_part(in_source(PRIVATE | MAP_STACK) + PAGE);
    in_second_view(in_source(MAP_SHARED | MAP_ANONYMOUS));
    in_move_and_keep(in_source(PRIVATE));
}

SITE void in_break(void) {
    sbrk(-(intptr_t)sbrk(0) & (PAGE - 1));
    char *start = sbrk(10 * PAGE);
    CHECK(start != (void *)-1 && sbrk(1) != (void *)-1 && sbrk(1) != (void *)-1);
    CHECK(brk(start + 6 * PAGE) == 0);
}

SITE void in_system_calls(void) {
    long start = syscall(SYS_mmap, NULL, 8 * PAGE, WRITABLE, PRIVATE, -1, 0);
    start = syscall(SYS_mremap, start, 8 * PAGE, 16 * PAGE, MREMAP_MAYMOVE);
    CHECK(syscall(SYS_munmap, start, 5 * PAGE) == 0 && syscall(SYS_getpid) == getpid());
}

SITE void in_failures(void) {
    char *start = map(NULL, 3, PRIVATE);
    CHECK(mmap(NULL, 0, WRITABLE, PRIVATE, -1, 0) == MAP_FAILED && errno == EINVAL);
    CHECK(mmap(start, PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, -1, 0) == MAP_FAILED &&
          errno == EBADF);
    CHECK(munmap(start + 1, PAGE) == -1 && errno == EINVAL);
    CHECK(mremap(start, PAGE, 2 * PAGE, 0) == MAP_FAILED && errno == ENOMEM);
    CHECK(syscall(SYS_munmap, start + 1, PAGE) == -1 && errno == EINVAL);
    CHECK(sbrk(1L << 46) == (void *)-1 && errno == ENOMEM);
    errno = EDOM;
    CHECK(munmap(AREA, PAGE) == 0 && errno == EDOM);
}

SITE void in_shuffle(long seed) {
    srandom(seed);
    int file = open("/proc/self/exe", O_RDONLY);
    for (int turn = 0; turn < 2000; turn++) {
        char *start = AREA + random() % 230 * PAGE, *other = AREA + random() % 230 * PAGE;
        long size = 1 + random() % (20 * PAGE), way = random() % 5;
        if (way == 0)
            munmap(start, size);
        else if (way == 1)
            mremap(start, PAGE, size, MREMAP_MAYMOVE | MREMAP_FIXED, other);
        else
            mmap(start, size, PROT_READ,
                 MAP_FIXED | (way == 2   ? MAP_PRIVATE
                              : way == 3 ? PRIVATE
                                         : MAP_SHARED | MAP_ANONYMOUS),
                 file, 0);
    }
}

// The kernel gives each thread the ranges that the others have just left. One page stays.
SITE void *in_race(void *turns) {
    for (long turn = 0; turn < (long)turns; turn++) {
        char *start = mremap(map(NULL, 1, PRIVATE), PAGE, 3 * PAGE, MREMAP_MAYMOVE);
        CHECK(start != MAP_FAILED && munmap(start, 3 * PAGE) == 0);
    }
    return map(NULL, 1, PRIVATE);
}

SITE void in_threads(long turns) {
    pthread_t threads[4];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 255 * PAGE);
    for (int index = 0; index < 4; index++)
        CHECK(pthread_create(&threads[index], &attributes, in_race, (void *)turns) == 0);
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], NULL);
}

SITE void in_malloc(long size) {
    use(malloc(size));
}

SITE void in_child(void) {
    map(NULL, 5, PRIVATE);
}

static void start_child(void) {
    char *inherited = in_whole();
    pid_t child = fork();
    if (child == 0) {
        in_child();
        _exit(munmap(inherited, 100 * PAGE));
    }
    await_success(child);
}

static void *map_for_ever(void *unused) {
    for (;;)
        munmap(mremap(map(NULL, 1, PRIVATE), PAGE, 2 * PAGE, MREMAP_MAYMOVE), 2 * PAGE);
}

int main(void) {
    char command[16];
    pthread_t thread;
    dprintf(1, "ready\n");
    for (long number; scanf("%15s %ld", command, &number) == 2; dprintf(1, "done\n")) {
        if (is(command, "cut"))
            cut();
        else if (is(command, "kinds"))
            in_kinds();
        else if (is(command, "remap"))
            remap();
        else if (is(command, "break"))
            in_break();
        else if (is(command, "syscall"))
            in_system_calls();
        else if (is(command, "fail"))
            in_failures();
        else if (is(command, "shuffle"))
            in_shuffle(number);
        else if (is(command, "race"))
            in_threads(number);
        else if (is(command, "malloc"))
            in_malloc(number);
        else if (is(command, "fork"))
            start_child();
        else
            CHECK(is(command, "spin") && pthread_create(&thread, NULL, map_for_ever, NULL) == 0);
    }
}
