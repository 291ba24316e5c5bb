// Preloaded into heaptape, fails one allocation or write that no earlier run has failed. So runs
// that go on until none is left reach every call, in whatever order the threads come to them.
//
// FAULT_KIND    "allocation" or "write"
// FAULT_JOURNAL a file of zeros that the runs share
// FAULT_FRAMES  how many callers tell one call from another
// FAULT_REPEATS how many calls with the same callers are failed, in turn
// FAULT_LASTS   if "1", all later calls of that kind in the process fail too
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

enum {
    SLOTS = 1 << 18,
    MOST_FRAMES = 32
};

typedef struct {
    char last[4088]; // the call that this run has failed; the test empties it
    _Atomic uint64_t has_failed;
    struct {
        _Atomic uint64_t key;
        _Atomic uint64_t failures;
    } sites[SLOTS];
} Journal;

typedef struct {
    uintptr_t frames[MOST_FRAMES];
    int count;
} Trace;

static Journal *journal;
static _Atomic uint32_t calls[SLOTS];
static bool fails_writes, lasts;
static _Atomic bool is_failing;
static int frames, repeats;

__attribute__((constructor)) static void start(void) {
    fails_writes = strcmp(getenv("FAULT_KIND"), "write") == 0;
    frames = atoi(getenv("FAULT_FRAMES"));
    repeats = atoi(getenv("FAULT_REPEATS"));
    lasts = atoi(getenv("FAULT_LASTS"));
    int file = open(getenv("FAULT_JOURNAL"), O_RDWR);
    void *shared = mmap(NULL, sizeof *journal, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED)
        abort();
    close(file);
    unsetenv("LD_PRELOAD"); // the program is to be spared
    journal = shared;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    Trace *trace = argument;
    trace->frames[trace->count++] = _Unwind_GetIP(context);
    return trace->count < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// Only an address's place in its page is the same in each run.
static size_t find_site(const Trace *trace) {
    uint64_t key = 1;
    for (int index = 1; index < trace->count && index < frames + 2; index++)
        key = (key ^ trace->frames[index] % 4096) * 0x9e3779b97f4a7c15;
    for (size_t slot = (key >> 32) % SLOTS;; slot = (slot + 1) % SLOTS) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&journal->sites[slot].key, &found, key) || found == key)
            return slot;
    }
}

// In the form that addr2line takes.
static void describe(const char *call, const Trace *trace) {
    char *next = stpcpy(journal->last, call);
    for (int index = 2; index < trace->count; index++) {
        Dl_info module;
        if (dladdr((void *)trace->frames[index], &module))
            next += sprintf(next, " %.40s+%#lx", basename(module.dli_fname),
                            trace->frames[index] - 1 - (uintptr_t)module.dli_fbase);
    }
}

__attribute__((noipa)) static bool fails(const char *call, bool is_write, int cause) {
    if (!journal || is_write != fails_writes)
        return false;
    if (!is_failing) {
        if (journal->has_failed)
            return false;
        Trace trace = {0};
        _Unwind_Backtrace(add_frame, &trace);
        size_t site = find_site(&trace);
        uint32_t earlier = calls[site]++;
        if (earlier >= repeats || earlier != journal->sites[site].failures ||
            atomic_exchange(&journal->has_failed, 1))
            return false;
        journal->sites[site].failures++;
        describe(call, &trace);
        is_failing = lasts;
    }
    errno = cause;
    return true;
}

#define ALLOCATION_FAILS() fails(__func__, false, ENOMEM)
#define WRITE_FAILS(cause) fails(__func__, true, cause)

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

void *malloc(size_t size) {
    return ALLOCATION_FAILS() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return ALLOCATION_FAILS() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    return size > 0 && ALLOCATION_FAILS() ? NULL : __libc_realloc(block, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return ALLOCATION_FAILS() ? NULL : __libc_memalign(alignment, size);
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    return ALLOCATION_FAILS()
               ? MAP_FAILED
               : (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}

void *mmap64(void *, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));

pid_t fork(void) {
    pid_t __fork(void);
    return ALLOCATION_FAILS() ? -1 : __fork();
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument) {
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    return ALLOCATION_FAILS() ? EAGAIN : next(thread, attributes, run, argument);
}

// As on a disk that fills, the first half still fits, and the call for the rest fails.
static _Thread_local __attribute__((tls_model("initial-exec"))) bool is_torn;

ssize_t write(int file, const void *bytes, size_t size) {
    if (is_torn || WRITE_FAILS(ENOSPC)) {
        is_torn = !is_torn && size > 8;
        errno = ENOSPC;
        return is_torn ? syscall(SYS_write, file, bytes, size / 2) : -1;
    }
    return syscall(SYS_write, file, bytes, size);
}

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset) {
    return WRITE_FAILS(ENOSPC) ? -1 : syscall(SYS_pwrite64, file, bytes, size, offset);
}

int ftruncate64(int file, off64_t size) {
    return WRITE_FAILS(ENOSPC) ? -1 : syscall(SYS_ftruncate, file, size);
}

int fsync(int file) {
    return WRITE_FAILS(EIO) ? -1 : syscall(SYS_fsync, file);
}

int rename(const char *from, const char *to) {
    return WRITE_FAILS(ENOSPC) ? -1 : syscall(SYS_rename, from, to);
}

ssize_t send(int socket, const void *bytes, size_t size, int flags) {
    return WRITE_FAILS(ENOBUFS) ? -1 : syscall(SYS_sendto, socket, bytes, size, flags, NULL, 0);
}

ssize_t sendmsg(int socket, const struct msghdr *message, int flags) {
    return WRITE_FAILS(ENOBUFS) ? -1 : syscall(SYS_sendmsg, socket, message, flags);
}
