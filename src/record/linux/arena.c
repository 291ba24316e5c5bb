// The arena is a sparse file in memory. Each agent gets an open file of its own with a shared lock
// on it, which lasts as long as any mapping of it does, through every fork.
//
// A limit on file sizes forbids such a file, and without /proc it cannot be opened anew. A smaller
// System V segment then stands in, which counts its users itself.
#include "record/linux/arena_sharing.h"

#include "base/memory.h"
#include "wire/linux/time_offset.h"
#include "wire/records.h"

#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

enum {
    MOST_SEGMENT_RINGS = 1024, // an agent needs address space for all of them, for a moment
    FEWEST_SEGMENT_RINGS = 8
};

struct Arena {
    int descriptor, segment; // one of them is -1
    WireHeader *header;
    uint32_t ring_count;
    WireClock clock;
    uint64_t time_offset;
    WireRing *rings[WIRE_MAX_RINGS];
};

_Static_assert(sizeof(pthread_mutex_t) <= sizeof(((WireHeader *)0)->lifeline), "it must fit");

static int reopen(int descriptor) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return open(path, O_RDWR | O_CLOEXEC);
}

static void *map_file(const Arena *arena, uint64_t offset, size_t size) {
    void *address =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, arena->descriptor, (off_t)offset);
    return address == MAP_FAILED ? NULL : address;
}

static bool create_file(Arena *arena) {
    uint64_t size = wire_ring_offset(WIRE_MAX_RINGS);
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
        return false;
    arena->descriptor = memfd_create("heaptape", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    int copy = reopen(arena->descriptor);
    if (copy >= 0 && close(copy) == 0 && ftruncate(arena->descriptor, (off_t)size) == 0) {
        fcntl(arena->descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
        arena->header = map_file(arena, 0, WIRE_HEADER_SIZE);
    }
    arena->ring_count = WIRE_MAX_RINGS;
    if (!arena->header && arena->descriptor >= 0) {
        close(arena->descriptor);
        arena->descriptor = -1;
    }
    return arena->header != NULL;
}

static bool create_segment(Arena *arena) {
    uint32_t count = MOST_SEGMENT_RINGS;
    struct rlimit limit;
    while (getrlimit(RLIMIT_AS, &limit) == 0 && wire_ring_offset(count) > limit.rlim_cur / 2)
        count /= 2;
    for (; count >= FEWEST_SEGMENT_RINGS; count /= 2) {
        arena->segment = shmget(IPC_PRIVATE, wire_ring_offset(count), 0600 | SHM_NORESERVE);
        if (arena->segment < 0)
            continue;
        void *address = shmat(arena->segment, NULL, 0);
        // Linux lets others attach it still, and frees it with its last user.
        shmctl(arena->segment, IPC_RMID, NULL);
        if ((intptr_t)address != -1) {
            arena->header = address;
            arena->ring_count = count;
            return true;
        }
    }
    return false;
}

// The kernel uses the counter as its own clock only if it is steady, and the same on all cores.
static bool cycles_are_reliable(void) {
    char name[16] = "";
    int descriptor = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                          O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool chosen = read(descriptor, name, sizeof name - 1) > 0 && strcmp(name, "tsc\n") == 0;
    close(descriptor);
    unsigned eax, ebx, ecx, edx;
    const unsigned has_rdtscp = 1U << 27;
    return chosen && __get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx) && (edx & has_rdtscp);
}

static pthread_mutex_t *lifeline(const Arena *arena) {
    return (pthread_mutex_t *)arena->header->lifeline;
}

static void hold_lifeline(const Arena *arena) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(lifeline(arena), &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock(lifeline(arena));
}

Arena *arena_create(Error *error) {
    Arena *arena = memory_zeroed(1, sizeof *arena);
    arena->descriptor = arena->segment = -1;
    if (!create_file(arena) && !create_segment(arena)) {
        error_set(error, "cannot create shared memory: %s.", strerror(errno));
        free(arena);
        return NULL;
    }
    const char *wanted = getenv("HEAPTAPE_CLOCK");
    bool cycles = wanted && *wanted ? strcmp(wanted, "tsc") == 0 : cycles_are_reliable();
    arena->clock = cycles ? WIRE_CLOCK_CYCLES : WIRE_CLOCK_MONOTONIC;
    arena->time_offset = cycles ? 0 : time_offset_read();
    arena->header->clock = arena->clock;
    arena->header->ring_count = arena->ring_count;
    hold_lifeline(arena);
    return arena;
}

void arena_close(Arena *arena) {
    arena->header->state = WIRE_STOPPED;
    pthread_mutex_unlock(lifeline(arena));
    // Programs that run on would keep all of it in memory.
    for (uint32_t index = 0; index < arena->ring_count; index++) {
        if (arena->rings[index]) {
            if (arena->rings[index]->waiting)
                arena_wake_writer(arena->rings[index]);
            madvise(arena->rings[index], WIRE_RING_SIZE, MADV_REMOVE);
            munmap(arena->rings[index], WIRE_RING_SIZE);
        }
    }
    if (arena->descriptor >= 0) {
        munmap(arena->header, WIRE_HEADER_SIZE);
        close(arena->descriptor);
    } else {
        shmdt(arena->header);
    }
    free(arena);
}

WireHeader *arena_header(const Arena *arena) {
    return arena->header;
}

uint32_t arena_ring_count(const Arena *arena) {
    return arena->ring_count;
}

WireRing *arena_ring(Arena *arena, uint32_t index) {
    uint64_t offset = wire_ring_offset(index);
    if (!arena->rings[index])
        arena->rings[index] = arena->descriptor >= 0 ? map_file(arena, offset, WIRE_RING_SIZE)
                                                     : (void *)((char *)arena->header + offset);
    // The thread would wait in vain for a ring that nobody reads.
    if (!arena->rings[index])
        memory_exhausted();
    return arena->rings[index];
}

void arena_recycle(Arena *arena, uint32_t index) {
    if (madvise(arena->rings[index], WIRE_RING_SIZE, MADV_REMOVE) != 0)
        memset(arena->rings[index], 0, sizeof(WireRing));
    arena->header->rings[index] = WIRE_RING_FREE;
}

int arena_share(const Arena *arena, int *segment) {
    *segment = arena->segment;
    int descriptor = arena->descriptor >= 0 ? reopen(arena->descriptor) : -1;
    if (descriptor >= 0)
        flock(descriptor, LOCK_SH);
    return descriptor;
}

bool arena_is_mapped_by(const Arena *arena, pid_t pid) {
    // A line of the list has the inode, which for a segment is its id, and then the name.
    struct stat status = {.st_ino = (ino_t)arena->segment};
    if (arena->descriptor >= 0 && fstat(arena->descriptor, &status) != 0)
        return false;
    char path[32], inode[32], *line = NULL;
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    snprintf(inode, sizeof inode, " %llu ", (unsigned long long)status.st_ino);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return false;
    bool found = false;
    for (size_t room = 0; !found && getline(&line, &room, maps) > 0;)
        found = strstr(line, arena->descriptor >= 0 ? "/memfd:heaptape" : "/SYSV") &&
                strstr(line, inode);
    free(line);
    fclose(maps);
    return found;
}

bool arena_in_use(const Arena *arena) {
    struct shmid_ds status;
    if (arena->descriptor < 0)
        return shmctl(arena->segment, IPC_STAT, &status) == 0 && status.shm_nattch > 1;
    if (flock(arena->descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(arena->descriptor, LOCK_UN);
    return false;
}

void arena_sleep(Arena *arena, uint32_t microseconds) {
    struct timespec limit = {microseconds / 1000000, (long)(microseconds % 1000000) * 1000};
    syscall(SYS_futex, &arena->header->doorbell, FUTEX_WAIT, 0, &limit);
}

void arena_wake_writer(WireRing *ring) {
    syscall(SYS_futex, &ring->tail, FUTEX_WAKE, 1);
}

uint64_t arena_nanoseconds(const Arena *arena) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec - arena->time_offset;
}

uint64_t arena_stamp(const Arena *arena) {
    _mm_lfence();
    uint64_t stamp =
        arena->clock == WIRE_CLOCK_CYCLES ? __rdtsc() : arena_nanoseconds(arena) << WIRE_KIND_BITS;
    _mm_lfence();
    return stamp;
}
