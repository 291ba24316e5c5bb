#include "inner.h"

static inline __attribute__((always_inline)) void *middle(size_t size) {
    return inner(size + 1); // middle calls
}
