// A DLL that allocates through an inlined function and, without LIBRARY, the program that calls it.
#include <stdlib.h>

#ifdef LIBRARY

static inline __attribute__((always_inline)) char *take_block(size_t size) {
    return malloc(size); // takes a block
}

__declspec(dllexport) char *stock(size_t size) {
    char *block = take_block(size); // stocks
    block[0] = 1;
    return block;
}

#else

__declspec(dllimport) char *stock(size_t size);

int main(void) {
    return stock(5 << 20)[0] != 1; // orders
}

#endif
