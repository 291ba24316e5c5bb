#include "agent/linux/io_hooks.h"

#include "agent/io.h"
#include "agent/linux/dynamic.h"
#include "agent/linux/hook_groups.h"
#include "agent/linux/io_calls.h"

#include <sys/syscall.h>

// clang-format off
// The function, what it returns, its shape, and its kind if it is recorded. The _chk and __open_2
// forms call these.
#define FUNCTIONS(X) \
    X(close, int, CLOSE, CLOSE) X(__close_nocancel, int, CLOSE, CLOSE) \
    X(dup2, int, DUP2, CLOSE) X(dup3, int, DUP2, CLOSE) X(close_range, int, CLOSE_RANGE, CLOSE) \
    X(connect, int, CONNECT, CONNECT) X(accept, int, ACCEPT, ACCEPT) \
    X(accept4, int, ACCEPT, ACCEPT) \
    X(open, int, OPEN, OPEN) X(__open_nocancel, int, OPEN, OPEN) X(creat, int, OPEN, OPEN) \
    X(openat, int, OPENAT, OPEN) \
    X(read, long, BYTES, READ) X(__read_nocancel, long, BYTES, READ) \
    X(pread64, long, BYTES, PREAD) X(__pread64_nocancel, long, BYTES, PREAD) \
    X(readv, long, BYTES, READV) X(preadv, long, BYTES, PREADV) X(preadv2, long, BYTES, PREADV) \
    X(write, long, BYTES, WRITE) X(__write_nocancel, long, BYTES, WRITE) \
    X(pwrite64, long, BYTES, PWRITE) X(writev, long, BYTES, WRITEV) \
    X(pwritev, long, BYTES, PWRITEV) X(pwritev2, long, BYTES, PWRITEV) \
    X(recv, long, RECV, RECV) X(recvfrom, long, RECVFROM, RECVFROM) \
    X(recvmsg, long, RECVMSG, RECVMSG) X(recvmmsg, int, RECVMMSG, RECVMMSG) \
    X(send, long, BYTES, SEND) X(sendto, long, SENDTO, SENDTO) \
    X(sendmsg, long, SENDMSG, SENDMSG) X(sendmmsg, int, SENDMMSG, SENDMMSG) \
    X(sendfile, long, SENDFILE, SENDFILE) X(splice, long, SPLICE, SPLICE) \
    X(copy_file_range, long, SPLICE, COPY) X(tee, long, TEE, TEE) \
    X(vmsplice, long, VMSPLICE, VMSPLICE) \
    X(fsync, int, STATUS, FSYNC) X(fdatasync, int, STATUS, FDATASYNC) \
    X(sync_file_range, int, STATUS, SYNC_RANGE) X(syncfs, int, STATUS, SYNCFS)

#define FORM(shape, kind) {SHAPE_##shape, WIRE_CALL_##kind}
#define NOTED(name) {.shape = SHAPE_##name}
static const IoForm system_calls[] = {
    [SYS_close] = FORM(CLOSE, CLOSE), [SYS_dup2] = NOTED(DUP2), [SYS_dup3] = NOTED(DUP2),
    [SYS_close_range] = NOTED(CLOSE_RANGE), [SYS_connect] = FORM(CONNECT, CONNECT),
    [SYS_accept] = FORM(ACCEPT, ACCEPT), [SYS_accept4] = FORM(ACCEPT, ACCEPT),
    [SYS_open] = FORM(OPEN, OPEN), [SYS_creat] = FORM(OPEN, OPEN),
    [SYS_openat] = FORM(OPENAT, OPEN), [SYS_openat2] = FORM(OPENAT, OPEN),
    [SYS_read] = FORM(BYTES, READ), [SYS_pread64] = FORM(BYTES, PREAD),
    [SYS_readv] = FORM(BYTES, READV), [SYS_preadv] = FORM(BYTES, PREADV),
    [SYS_preadv2] = FORM(BYTES, PREADV), [SYS_write] = FORM(BYTES, WRITE),
    [SYS_pwrite64] = FORM(BYTES, PWRITE), [SYS_writev] = FORM(BYTES, WRITEV),
    [SYS_pwritev] = FORM(BYTES, PWRITEV), [SYS_pwritev2] = FORM(BYTES, PWRITEV),
    [SYS_recvfrom] = FORM(RECVFROM, RECVFROM), [SYS_recvmsg] = FORM(RECVMSG, RECVMSG),
    [SYS_recvmmsg] = FORM(RECVMMSG, RECVMMSG), [SYS_sendto] = FORM(SENDTO, SENDTO),
    [SYS_sendmsg] = FORM(SENDMSG, SENDMSG), [SYS_sendmmsg] = FORM(SENDMMSG, SENDMMSG),
    [SYS_sendfile] = FORM(SENDFILE, SENDFILE), [SYS_splice] = FORM(SPLICE, SPLICE),
    [SYS_copy_file_range] = FORM(SPLICE, COPY), [SYS_tee] = FORM(TEE, TEE),
    [SYS_vmsplice] = FORM(VMSPLICE, VMSPLICE), [SYS_fsync] = FORM(STATUS, FSYNC),
    [SYS_fdatasync] = FORM(STATUS, FDATASYNC), [SYS_syncfs] = FORM(STATUS, SYNCFS),
    [SYS_sync_file_range] = FORM(STATUS, SYNC_RANGE),
    [SYS_io_uring_setup] = NOTED(QUEUE), [SYS_io_uring_enter] = NOTED(QUEUE),
    [SYS_io_submit] = NOTED(QUEUE), [SYS_prctl] = NOTED(PRCTL), [SYS_seccomp] = NOTED(SECCOMP)};
// clang-format on

typedef uintptr_t Word;
#define PARAMETERS Word first, Word second, Word third, Word fourth, Word fifth, Word sixth
#define ARGUMENTS first, second, third, fourth, fifth, sixth
#define FRAME ((const uintptr_t *)__builtin_frame_address(0))

// For system_call.S, which sends the numbers that are set in the first to the second.
bool io_hooks_wanted[512];
long io_hooks_syscall(Word number, PARAMETERS);
extern uintptr_t mappings_original_syscall;

_Static_assert(COUNT_OF(system_calls) <= COUNT_OF(io_hooks_wanted), "each needs a place");

// A return address in the agent means that one hooked function has ended by jumping to another.
static ALWAYS_INLINE bool is_recorded(const uintptr_t *frame) {
    return session.recording && session.record_io && !code_range_holds(&calls_agent_code, frame[1]);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_HOOK(name, Result, shape, kind)                                                     \
    static uintptr_t original_##name;                                                              \
    static Result on_##name(PARAMETERS) {                                                          \
        Result (*original)(PARAMETERS) = (Result(*)(PARAMETERS))original_##name;                   \
        if (!is_recorded(FRAME))                                                                   \
            return original(ARGUMENTS);                                                            \
        IoCall call = {FORM(shape, kind), {ARGUMENTS}, .frame = FRAME};                            \
        io_calls_begin(&call);                                                                     \
        Result result = original(ARGUMENTS);                                                       \
        io_calls_end(&call, result);                                                               \
        return result;                                                                             \
    }
FUNCTIONS(DEFINE_HOOK)
// NOLINTEND(bugprone-macro-parentheses)

static CodeRange libc_code;

// An attaching heaptape closes its own socket through a borrowed thread, whose calls return into
// the C library's sigreturn.
static bool is_borrowed(uintptr_t caller) {
    static const uint8_t sigreturn[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05};
    for (size_t index = 0; index < sizeof sigreturn; index++)
        if (!code_range_holds(&libc_code, caller) ||
            ((const uint8_t *)caller)[index] != sigreturn[index])
            return false;
    return true;
}

long io_hooks_syscall(Word number, PARAMETERS) {
    long (*original)(Word, PARAMETERS) = (long (*)(Word, PARAMETERS))mappings_original_syscall;
    if (!is_recorded(FRAME) || (number == SYS_close && is_borrowed(FRAME[1])))
        return original(number, ARGUMENTS);
    IoCall call = {system_calls[number], {ARGUMENTS}, .frame = FRAME};
    io_calls_begin(&call);
    long result = original(number, ARGUMENTS);
    io_calls_end(&call, result);
    return result;
}

#define MEMBER(name, ...)                                                                          \
    {#name, .replacement = (uintptr_t)on_##name, .original = &original_##name},
static GroupMember members[] = {FUNCTIONS(MEMBER)};
static HookGroup group = {members, .spot = WIRE_BLIND_IO};

static const char *bypass; // how the program gets round the hooks, or NULL

static int find_bypass(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size, (void)context;
    DynamicImage image;
    dynamic_open_module(&image, module);
    if (dynamic_find(&image, "_cgo_topofstack"))
        bypass = "its Go code makes system calls without the C library";
    else if (!dynamic_is_libc(&image) && dynamic_find(&image, "__pthread_unwind") &&
             dynamic_find(&image, "__read"))
        bypass = "before glibc 2.34, libpthread makes them without the C library";
    return bypass != NULL;
}

void io_hooks_prepare(void) {
    dynamic_each_module(find_bypass, NULL);
    // An older C library lacks a few.
    for (size_t index = 0; index < COUNT_OF(members); index++) {
        members[index].code = dynamic_code(dynamic_libc(), members[index].name);
        if (members[index].code.size > 0)
            members[group.count++] = members[index];
    }
    libc_code = dynamic_extent_around(members[0].code.start);
}

void io_hooks_install(bool alone) {
    if (!io_prepare()) {
        thread_send_blind_spot(WIRE_BLIND_IO, "it has no memory for a table of its descriptors");
        return;
    }
    for (size_t number = 0; number < COUNT_OF(system_calls); number++)
        io_hooks_wanted[number] = system_calls[number].shape != SHAPE_NONE;
    if (bypass)
        thread_send_blind_spot(WIRE_BLIND_IO, bypass);
    // Never as if alone, which would take long jumps: those can displace the system call itself,
    // and other unwinders cannot leave a thread that is blocked in moved code.
    hook_groups_apply(&group, false);
    if (alone)
        hook_groups_finish(true);
}
