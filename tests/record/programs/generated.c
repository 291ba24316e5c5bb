// Allocates under code that has no module and no unwind table. One piece spoils the frame pointer,
// one points it at a frame that leads nowhere, and one keeps it.
#include "probe.h"

#include <sys/mman.h>

SITE void called_back(void) {
    use(malloc(41));
}

SITE void afterwards(void) {
    use(malloc(42));
}

SITE void misled(void) {
    use(malloc(43));
}

SITE void well_framed(void) {
    use(malloc(44));
}

typedef void Caller(void (*callee)(void));

static Caller *generate(const unsigned char *bytes, size_t size) {
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    memcpy(code, bytes, size);
    CHECK(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
    return (Caller *)code;
}

int main(void) {
    static const unsigned char spoils[] = {
        0x55,                         // push %rbp
        0xbd, 0x08, 0x00, 0x00, 0x00, // mov $8, %ebp
        0xff, 0xd7,                   // call *%rdi
        0x5d,                         // pop %rbp
        0xc3,                         // ret
    };
    static const unsigned char misleads[] = {
        0x55,                         // push %rbp
        0x68, 0x00, 0x00, 0x10, 0x00, // push $0x100000
        0x6a, 0x00,                   // push $0
        0x48, 0x89, 0xe5,             // mov %rsp, %rbp
        0xff, 0xd7,                   // call *%rdi
        0x58, 0x58, 0x5d,             // pop %rax; pop %rax; pop %rbp
        0xc3,                         // ret
    };
    static const unsigned char keeps[] = {
        0x55,             // push %rbp
        0x48, 0x89, 0xe5, // mov %rsp, %rbp
        0xff, 0xd7,       // call *%rdi
        0x5d,             // pop %rbp
        0xc3,             // ret
    };
    Caller *callers[] = {generate(spoils, sizeof spoils), generate(misleads, sizeof misleads),
                         generate(keeps, sizeof keeps)};
    for (int round = 0; round < 10; round++) {
        callers[0](called_back);
        callers[1](misled);
        callers[2](well_framed);
        afterwards();
    }
}
