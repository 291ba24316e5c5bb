// Maps the queue of an io_uring without the C library, as liburing does, and waits for its input
// to end.
#include "probe.h"

#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>

int main(void) {
    struct io_uring_params settings = {0};
    long ring = SYS_io_uring_setup;
    __asm__ volatile("syscall" : "+a"(ring) : "D"(4), "S"(&settings) : "rcx", "r11", "memory");
    bool mapped = ring >= 0 && mmap(NULL, 4096, PROT_READ, MAP_SHARED, ring, 0) != MAP_FAILED;
    dprintf(1, mapped ? "mapped\n" : "refused\n");
    getchar();
}
