#include "site.h"

SITE void leak(void) {
    held(malloc(5 << 20));
}

SITE void borrow(void) {
    free(held(malloc(1 << 20)));
}

int main(void) {
    for (int count = 0; count < 5; count++)
        leak();
    borrow();
}
