// wander STEPS SLOTS: allocates, resizes and frees at random, but the same in every run, and marks
// each twentieth of the way. Then it prints the address and size of each block that it leaks.
#include "probe.h"

#include <heaptape/annotate.h>

SITE void *small(size_t size) {
    return use(malloc(size));
}

SITE void *large(size_t size) {
    return use(calloc(1, size));
}

SITE void *resized(void *block, size_t size) {
    return use(realloc(block, size));
}

static struct {
    void *block;
    size_t size;
} slots[1 << 20];

SITE void wander(long steps, long count) {
    for (long step = 0; step < steps; step++) {
        if (step % (steps / 20) == 0) {
            char label[32];
            snprintf(label, sizeof label, "m%ld", step / (steps / 20));
            heaptape_mark(label);
        }
        long slot = random() % (random() % 4 ? 16 : count), choice = random() % 100;
        size_t size = choice == 0 ? 5000 + random() % 90000 : 1 + random() % 300;
        if (choice < 80) {
            free(slots[slot].block);
            slots[slot].block = choice == 0 ? large(size) : choice < 60 ? small(size) : NULL;
        } else {
            slots[slot].block = resized(slots[slot].block, size);
        }
        slots[slot].size = size;
    }
}

int main(int argc, char **argv) {
    wander(atol(argv[1]), atol(argv[2]));
    for (long slot = 0; slot < atol(argv[2]); slot++)
        if (slots[slot].block)
            printf("%p %zu\n", slots[slot].block, slots[slot].size);
}
