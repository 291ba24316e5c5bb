// The linker drops this function. Its description stays, at address 0, and is long enough to
// overlap the real code of a position-independent program.
#define TEN(code) code code code code code code code code code code

static volatile int counter;

static inline __attribute__((always_inline)) void never_inlined_here(void) {
    counter += 3;
}

void never_linked(void) {
    TEN(TEN(TEN(never_inlined_here();)))
}

int survivor(void) {
    return counter; // survivor reads
}
