// Does little but allocate: churn THREADS ALLOCATIONS LIVE_BLOCKS [hold].
//
// The threads share the work evenly. Each keeps its share of the live blocks in a table, and
// replaces one at random, through one of 81 call paths that are about 20 frames deep.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define OWN_FRAME __attribute__((noinline))

enum {
    MOST_THREADS = 1024,
    OUTER_FRAMES = 12,
    FORKS = 4
};

typedef void *Maker(uint64_t choice, int forks);

static uint64_t allocations_each, blocks_each;
static int holds; // the last blocks for good, and ends only with its input
static Maker *volatile makers[3];

// The volatile result keeps each call from becoming a jump.
#define MAKER(name, base)                                                                          \
    static OWN_FRAME void *name(uint64_t choice, int forks) {                                      \
        void *volatile block =                                                                     \
            forks ? makers[choice % 3](choice / 3, forks - 1) : malloc((base) + choice % 12 * 16); \
        return block;                                                                              \
    }

MAKER(make_node, 24)
MAKER(make_text, 8)
MAKER(make_row, 64)

static void replace_blocks(uint64_t state) {
    void **table = calloc(blocks_each, sizeof *table);
    if (!table)
        abort();
    for (uint64_t done = 0; done < allocations_each; done++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        void **slot = &table[(state >> 32) * blocks_each >> 32];
        free(*slot);
        *slot = make_node(state & 0xffffff, FORKS);
    }
    for (uint64_t index = 0; !holds && index < blocks_each; index++)
        free(table[index]);
    free(table);
}

static OWN_FRAME int nest(int frames, uint64_t seed) {
    volatile int depth = 0;
    if (frames > 0)
        depth = nest(frames - 1, seed);
    else
        replace_blocks(seed);
    return depth + 1;
}

static void *work(void *seed) {
    nest(OUTER_FRAMES, *(const uint64_t *)seed);
    return NULL;
}

int main(int argc, char **argv) {
    uint64_t count = argc == 4 || argc == 5 ? strtoull(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS) {
        fputs("usage: churn THREADS ALLOCATIONS LIVE_BLOCKS [hold]\n", stderr);
        return 2;
    }
    allocations_each = strtoull(argv[2], NULL, 10) / count;
    blocks_each = strtoull(argv[3], NULL, 10) / count + 1;
    holds = argc == 5;
    makers[0] = make_node;
    makers[1] = make_text;
    makers[2] = make_row;
    static pthread_t threads[MOST_THREADS];
    static uint64_t seeds[MOST_THREADS];
    for (uint64_t index = 0; index < count; index++) {
        seeds[index] = 0x9e3779b97f4a7c15U * (index + 1);
        if (index > 0 && pthread_create(&threads[index], NULL, work, &seeds[index]) != 0)
            return 1;
    }
    work(&seeds[0]);
    for (uint64_t index = 1; index < count; index++)
        pthread_join(threads[index], NULL);
    if (holds && puts("full") >= 0 && fflush(stdout) == 0)
        getchar();
    return 0;
}
