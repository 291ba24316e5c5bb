#include "agent/linux/descriptors.h"

#include "agent/io.h"
#include "agent/system.h"
#include "wire/linux/descriptor.h"
#include "wire/linux/syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
    PAGE = 4096,
    LANES = 64,
    NAP = 1000, // microseconds
    MOST_NAPS = 200,
    TURNS = 16 // a call may outlast this many uses of its descriptor's number, and keep its name
};

typedef struct {
    uint64_t identity, inode;
    bool is_socket, deleted;
} Status;

// The generations of the recordings in which the process was found to have a filter, or none.
static _Atomic uint32_t filtered_in, unfiltered_in;
// Threads that are making calls which a filter may forbid, spread over lines of the cache.
static struct { _Alignas(64) _Atomic uint32_t count; } lookers[LANES];

static WireAnswer ask(AgentThread *thread, WireQuestion question) {
    thread->ring.shared->answer = WIRE_UNANSWERED;
    ring_send(&thread->ring, WIRE_IO_QUESTION, &question, sizeof question, "", 0);
    return ring_drain(&thread->ring) ? thread->ring.shared->answer : WIRE_UNANSWERED;
}

static NEVER_INLINE void ask_about_filter(uint32_t generation) {
    AgentThread *thread = thread_enter();
    if (!thread)
        return;
    WireAnswer answer = ask(thread, (WireQuestion){.topic = WIRE_ASK_IF_FILTERED});
    thread_leave(thread);
    if (answer != WIRE_UNANSWERED)
        *(answer == WIRE_ANSWER_NO ? &unfiltered_in : &filtered_in) = generation;
}

static _Atomic uint32_t *own_lane(void) {
    return &lookers[io_mix(0, (uintptr_t)&thread_local_state) % LANES].count;
}

// If it returns true, the caller may make any system call until end_look.
static bool begin_look(void) {
    uint32_t generation = session.generation;
    if (filtered_in != generation && unfiltered_in != generation)
        ask_about_filter(generation);
    ++*own_lane();
    if (filtered_in != generation && unfiltered_in == generation)
        return true;
    --*own_lane();
    return false;
}

static void end_look(void) {
    --*own_lane();
}

// A count stays up for ever after a longjmp or a fork, so the wait has a limit.
void descriptors_expect_filter(bool for_all_threads) {
    filtered_in = session.generation;
    int naps = for_all_threads && session.recording && session.record_io ? MOST_NAPS : 0;
    for (size_t lane = 0; lane < LANES; lane++)
        for (uint32_t count; naps > 0 && (count = lookers[lane].count) != 0; naps--)
            system_wait(&lookers[lane].count, count, NAP);
}

// For kernels before 4.11, and containers that refuse statx.
static NEVER_INLINE bool read_old_status(int descriptor, Status *status) {
    struct stat found = {0};
    if (RAW(SYS_newfstatat, descriptor, "", &found, AT_EMPTY_PATH) != 0)
        return false;
    *status = (Status){io_mix(io_mix(0, found.st_dev), found.st_ino), found.st_ino,
                       S_ISSOCK(found.st_mode), found.st_nlink == 0};
    return true;
}

// fstat would make NFS write the file out. The time of birth tells a file from a deleted one whose
// number it has taken.
static NEVER_INLINE bool read_status(int descriptor, Status *status) {
    struct statx found = {0};
    long result = RAW(SYS_statx, descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                      STATX_TYPE | STATX_INO | STATX_NLINK | STATX_BTIME, &found);
    if (result != 0)
        return result != -EBADF && read_old_status(descriptor, status);
    uint64_t device = (uint64_t)found.stx_dev_major << 32 | found.stx_dev_minor;
    uint64_t birth = (uint64_t)found.stx_btime.tv_sec << 32 ^ found.stx_btime.tv_nsec;
    *status = (Status){io_mix(io_mix(io_mix(0, device), found.stx_ino), birth), found.stx_ino,
                       S_ISSOCK(found.stx_mode), found.stx_nlink == 0};
    return true;
}

// /proc/self shows no descriptors once the main thread has ended. The kernel reads the link's name
// before it writes over it.
static bool append_link(IoDescription *description, int descriptor, bool deleted) {
    io_append(description, "/proc/thread-self/fd/");
    io_append_number(description, (uint64_t)descriptor);
    description->length = descriptor_read_link(description->name, deleted, description->name);
    return description->length > 0;
}

static void append_folder(IoDescription *description, int folder) {
    if (folder == AT_FDCWD) {
        long size = RAW(SYS_getcwd, description->name, sizeof description->name - 1);
        description->length = size > 0 ? (size_t)size - 1 : 0;
    } else if (folder >= 0) {
        append_link(description, folder, false);
    }
    if (description->length > 0 && description->name[description->length - 1] != '/')
        io_append(description, "/");
}

static void append_path(IoDescription *description, const GivenPath *given, bool may_look) {
    const char *path = given->path;
    if (!system_readable((uintptr_t)path / PAGE * PAGE))
        return;
    if (*path != '/' && may_look)
        append_folder(description, given->folder);
    while (description->length < sizeof description->name && *path) {
        description->name[description->length++] = *path++;
        if ((uintptr_t)path % PAGE == 0 && !system_readable((uintptr_t)path))
            return;
    }
}

static void name_file(AgentThread *thread, int descriptor, const Status *status,
                      const GivenPath *opened) {
    IoDescription *description = &thread->description;
    if (append_link(description, descriptor, status->deleted))
        return;
    if (opened) {
        append_path(description, opened, true);
        return;
    }
    io_append(description, "descriptor ");
    io_append_number(description, (uint64_t)descriptor);
    io_send_blind_spot(thread, WIRE_BLIND_IO_NAMES, "/proc does not name them");
}

static NEVER_INLINE Described describe(int descriptor, const Status *status,
                                       const GivenPath *opened) {
    AgentThread *thread = thread_enter();
    if (!thread)
        return (Described){0};
    WireObject *object = &io_begin_description(thread)->object;
    bool lasts = true;
    // With O_PATH, a socket's file has the type of a socket, and no address.
    if (status->is_socket && !opened) {
        object->inode = status->inode;
        lasts = descriptor_describe_socket(descriptor, object);
    } else {
        name_file(thread, descriptor, status, opened);
    }
    uint64_t key = io_send_description(thread);
    if (lasts && ring_is_current(&thread->ring))
        io_remember((uintptr_t)descriptor, status->identity, key);
    thread_leave(thread);
    return (Described){key, !lasts};
}

// Its key is no hash, and so holds only in this process. A hash has bit 1 set.
static NEVER_INLINE Described have_described(int descriptor) {
    static _Atomic uint32_t turn;
    AgentThread *thread = thread_enter();
    if (!thread)
        return (Described){0};
    uint64_t place = io_mix(session_process.key, (uint64_t)descriptor << 32);
    uint64_t key = io_mix(place, turn++ % TURNS) << 2 | IO_KEY_TAKES_ADDRESSES;
    WireAnswer answer = ask(thread, (WireQuestion){key, WIRE_ASK_TO_DESCRIBE, descriptor});
    if (answer == WIRE_ANSWER_YES)
        io_remember((uintptr_t)descriptor, session_process.key, key);
    thread_leave(thread);
    return (Described){answer >= WIRE_ANSWER_YES ? key : 0, answer == WIRE_ANSWER_FOR_NOW};
}

static Described find(int descriptor, const GivenPath *opened, bool may_wait) {
    Described found = {0};
    Status status;
    if (descriptor < 0)
        return found;
    if (!begin_look()) {
        found.key = io_recall((uintptr_t)descriptor, session_process.key);
        return found.key == 0 && may_wait ? have_described(descriptor) : found;
    }
    if (read_status(descriptor, &status)) {
        found.key = io_recall((uintptr_t)descriptor, status.identity);
        found = found.key == 0 ? describe(descriptor, &status, opened) : found;
    }
    end_look();
    return found;
}

Described descriptors_find(int descriptor, const GivenPath *opened) {
    return find(descriptor, opened, true);
}

uint64_t descriptors_find_cheaply(int descriptor) {
    return find(descriptor, NULL, false).key;
}

uint64_t descriptors_name_path(const GivenPath *given) {
    bool may_look = begin_look();
    uint64_t key = 0;
    AgentThread *thread = thread_enter();
    if (thread) {
        append_path(io_begin_description(thread), given, may_look);
        key = io_send_description(thread);
        thread_leave(thread);
    }
    if (may_look)
        end_look();
    return key;
}

bool descriptors_is_read_only(int descriptor) {
    if (!begin_look())
        return false;
    long flags = RAW(SYS_fcntl, descriptor, F_GETFL);
    end_look();
    return flags >= 0 && (flags & O_ACCMODE) == O_RDONLY;
}
