// A second unit, which shares inline functions with layers.c.
#include "middle.h"

extern void *volatile kept;

static inline __attribute__((always_inline)) int weigh(int index) {
    if (index % 3 == 0)
        kept = middle((size_t)index);
    return index * index;
}

int helper_first(int count) {
    return weigh(count) + 1;
}

int helper_sum(int count) {
    int sum = 0;
    for (int index = 0; index < count; index++)
        sum += weigh(index + sum);
    return sum;
}
