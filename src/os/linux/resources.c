#include "os/os.h"

#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

void *os_table_allocate(size_t size) {
    void *table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED)
        return NULL;
    madvise(table, size, MADV_HUGEPAGE);
    return table;
}

void os_table_free(void *table, size_t size) {
    if (table)
        munmap(table, size);
}

unsigned os_processor_count(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}

void os_thread_set_background(bool background) {
    // SCHED_IDLE would yield more, but a busy machine would then never finish the work.
    struct sched_param priority = {0};
    sched_setscheduler(0, background ? SCHED_BATCH : SCHED_OTHER, &priority);
}

// All of the block's pages get the advice: realloc can move only a mapping that is in one piece.
void os_prefer_huge_pages(void *block) {
    size_t offset = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)block - offset, offset + malloc_usable_size(block), MADV_HUGEPAGE);
}
