#include "wire/linux/mapping.h"

#include <sys/shm.h>

enum {
    PAGE = 4096,
    SHORT_HOP = 16 << 20
};

static long attach_segment(int segment) {
    struct shmid_ds status = {0};
    if (segment < 0 || RAW(SYS_shmctl, segment, IPC_STAT, &status) != 0)
        return -1;
    long address = RAW(SYS_shmat, segment, NULL, 0);
    if (!raw_failed(address)) {
        RAW(SYS_munmap, address + PAGE, status.shm_segsz - PAGE);
        RAW(SYS_mprotect, address, PAGE, PROT_NONE);
    }
    return address;
}

void *mapping_anchor(int descriptor, int segment) {
    long address = descriptor >= 0 ? RAW(SYS_mmap, NULL, PAGE, PROT_NONE, MAP_SHARED, descriptor, 0)
                                   : attach_segment(segment);
    if (raw_failed(address))
        return NULL;
    RAW(SYS_madvise, address, PAGE, MADV_DONTDUMP);
    return (void *)address;
}

void *mapping_piece(void *anchor, uint64_t offset, size_t size) {
    // After mlockall, a copy of the anchor would count against the limit on locked memory.
    RAW(SYS_munlock, anchor, PAGE);
    long address = RAW(SYS_mremap, anchor, 0, size, MREMAP_MAYMOVE);
    // The mapping creeps forward by growing at its end and losing its start. It takes short hops
    // where the address space is limited.
    for (uint64_t hop = offset; !raw_failed(address) && offset > 0;) {
        hop = hop < offset ? hop : offset;
        long grown = RAW(SYS_mremap, address, size, size + hop, MREMAP_MAYMOVE);
        if (!raw_failed(grown)) {
            RAW(SYS_munmap, grown, hop);
            address = grown + (long)hop;
            offset -= hop;
        } else if (hop > SHORT_HOP) {
            hop = SHORT_HOP;
        } else {
            RAW(SYS_munmap, address, size);
            return NULL;
        }
    }
    if (raw_failed(address))
        return NULL;
    if (RAW(SYS_mprotect, address, size, PROT_READ | PROT_WRITE) == 0)
        return (void *)address;
    RAW(SYS_munmap, address, size);
    return NULL;
}
