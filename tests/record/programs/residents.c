// Fills memory in the ways that its arguments name, each followed by a size in MiB. It then prints
// its process id and waits for the end of its input.
#include <fcntl.h>
#include <heaptape/annotate.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    PAGE = 4096,
    SMALL = 1000
};

static char global[64 * MIB];
static pthread_barrier_t filled;

static char *map(size_t size, int flags) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
}

static void read_all(const volatile char *bytes, size_t size) {
    for (size_t offset = 0; offset < size; offset += PAGE)
        (void)bytes[offset];
}

// Keeps one block in `step`.
static void make_small(size_t size, size_t step) {
    void **last = NULL;
    for (size_t count = 0; count < size / SMALL; count++) {
        void **block = memset(malloc(SMALL), 1, SMALL);
        *block = last;
        last = block;
    }
    for (size_t count = 0; last; count++) {
        void **block = last;
        last = *block;
        if (count % step != 0)
            free(block);
    }
}

static void *make_small_and_stay(void *size) {
    make_small((size_t)size, 4);
    pthread_barrier_wait(&filled);
    pause();
    return NULL;
}

static void *fill_stack_and_stay(void *size) {
    memset(alloca((size_t)size), 1, (size_t)size);
    return make_small_and_stay(0);
}

static void in_thread(void *(*work)(void *), size_t size) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, size + MIB);
    pthread_barrier_init(&filled, NULL, 2);
    pthread_create(&thread, &attributes, work, (void *)size);
    pthread_barrier_wait(&filled);
}

static void map_file(size_t size) {
    int descriptor = open("mapped", O_RDWR | O_CREAT, 0600);
    ftruncate(descriptor, (off_t)size);
    read_all(mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0), size);
}

static void make_pool(size_t size) {
    char *pool = memset(malloc(size), 1, size);
    for (size_t offset = 0; offset < size; offset += PAGE)
        heaptape_alloc("pool", pool + offset, PAGE);
}

static void wait_for_input(void) {
    printf("%d\n", getpid());
    fflush(stdout);
    read(0, &(char){0}, 1);
}

static void fill(const char *way, size_t size) {
    if (!strcmp(way, "large"))
        memset(malloc(size), 1, size);
    else if (!strcmp(way, "untouched"))
        malloc(size);
    else if (!strcmp(way, "untouched-small"))
        for (size_t count = 0; count < size / 60000; count++)
            malloc(60000);
    else if (!strcmp(way, "only-read"))
        read_all(calloc(size, 1), size);
    else if (!strcmp(way, "small"))
        make_small(size, 1);
    else if (!strcmp(way, "fragments"))
        make_small(size, 4);
    else if (!strcmp(way, "arena"))
        in_thread(make_small_and_stay, size);
    else if (!strcmp(way, "stack"))
        in_thread(fill_stack_and_stay, size);
    else if (!strcmp(way, "direct"))
        memset(map(size, MAP_PRIVATE), 1, size);
    else if (!strcmp(way, "sparse"))
        memset(map(size << 14, MAP_PRIVATE | MAP_NORESERVE) + size * 77, 1, size);
    else if (!strcmp(way, "shared"))
        memset(map(size, MAP_SHARED), 1, size);
    else if (!strcmp(way, "file"))
        map_file(size);
    else if (!strcmp(way, "global"))
        memset(global, 1, size);
    else if (!strcmp(way, "pool"))
        make_pool(size);
    else if (!strcmp(way, "hide"))
        prctl(PR_SET_DUMPABLE, 0);
    else if (!strcmp(way, "fork"))
        fork();
    else if (!strcmp(way, "wait"))
        wait_for_input();
    else
        abort();
}

int main(int count, char **words) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    for (int index = 1; index + 1 < count; index += 2)
        fill(words[index], (size_t)atol(words[index + 1]) * MIB);
    wait_for_input();
    return 0;
}
