// Allocates under code that has no module and no unwind table, and spoils the frame pointer.
#include "probe.h"

#include <sys/mman.h>

SITE void called_back(void) {
    use(malloc(41));
}

SITE void afterwards(void) {
    use(malloc(42));
}

int main(void) {
    static const unsigned char calls_argument[] = {
        0x55,                         // push %rbp
        0xbd, 0x08, 0x00, 0x00, 0x00, // mov $8, %ebp
        0xff, 0xd7,                   // call *%rdi
        0x5d,                         // pop %rbp
        0xc3,                         // ret
    };
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    memcpy(code, calls_argument, sizeof calls_argument);
    CHECK(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
    for (int round = 0; round < 10; round++) {
        ((void (*)(void (*)(void)))code)(called_back);
        afterwards();
    }
}
