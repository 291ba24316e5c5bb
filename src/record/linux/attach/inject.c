#include "record/linux/attach/inject.h"

#include "record/linux/attach/borrow.h"
#include "record/linux/attach/pause.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MEMFD_EXECUTABLE = 0x10 // MFD_EXEC, which Linux knows since 6.3
};

// Returns the text's address in the target, which holds until the next use of the scratch space.
static uint64_t put_text(const Borrowed *borrowed, const char *text) {
    uint64_t address = borrowed->tracee.scratch;
    size_t size = strlen(text) + 1;
    return size <= PROGRAM_MAX_PATH && remote_write(&borrowed->remote, address, text, size)
               ? address
               : 0;
}

static void close_remotely(Borrowed *borrowed, long descriptor) {
    if (descriptor >= 0)
        borrow_system_call(borrowed, SYS_close, (uint64_t)descriptor, 0, 0, 0);
}

// Whether the path means our file to the target, and it may read that.
static bool sees_agent(Borrowed *borrowed, const char *path) {
    char *inside = memory_format("root%s", path);
    bool same = target_has_file(borrowed->tracee.thread, inside, path);
    free(inside);
    return same &&
           borrow_system_call(borrowed, SYS_access, put_text(borrowed, path), R_OK, 0, 0) == 0;
}

static const RemoteModule *find_agent(Borrowed *borrowed) {
    borrowed->remote.thread = borrowed->tracee.thread;
    remote_refresh(&borrowed->remote);
    return remote_module_of_kind(&borrowed->remote, REMOTE_AGENT);
}

static const RemoteModule *load(Borrowed *borrowed, const char *path) {
    // Before glibc 2.34, dlopen is in a library that the program may not have.
    bool modern = remote_function(&borrowed->remote, borrowed->libc, "dlopen") != 0;
    uint64_t name = put_text(borrowed, path);
    if (!name ||
        !borrow_call_libc(borrowed, modern ? "dlopen" : "__libc_dlopen_mode", name, RTLD_NOW))
        return NULL;
    const RemoteModule *agent = find_agent(borrowed);
    // The first call formats the message, and the second frees it.
    for (int calls = 0; !agent && modern && calls < 2; calls++)
        borrow_call_libc(borrowed, "dlerror", 0, 0);
    return agent;
}

// The target chooses what its descriptor leads to, and must not make root write to a real file.
static int open_empty_and_nameless(const char *path) {
    int place = open(path, O_PATH | O_CLOEXEC), file = -1;
    if (place < 0)
        return -1;
    struct stat status;
    char own[32];
    snprintf(own, sizeof own, "/proc/self/fd/%d", place);
    if (fstat(place, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 0 &&
        status.st_size == 0)
        file = open(own, O_WRONLY | O_CLOEXEC);
    close(place);
    return file;
}

static bool copy_file(const char *from, const char *to) {
    int source = open(from, O_RDONLY | O_CLOEXEC), copy = open_empty_and_nameless(to);
    ssize_t sent = source >= 0 && copy >= 0 ? 1 : -1;
    while (sent > 0)
        sent = sendfile(copy, source, NULL, 1 << 30);
    if (source >= 0)
        close(source);
    if (copy >= 0)
        close(copy);
    return sent == 0;
}

static const RemoteModule *load_copy(Borrowed *borrowed, const char *path) {
    uint64_t name = put_text(borrowed, HELLO_AGENT_NAME);
    long file =
        borrow_system_call(borrowed, SYS_memfd_create, name, MFD_CLOEXEC | MEMFD_EXECUTABLE, 0, 0);
    if (file == -EINVAL)
        file = borrow_system_call(borrowed, SYS_memfd_create, name, MFD_CLOEXEC, 0, 0);
    char ours[64], theirs[64];
    snprintf(ours, sizeof ours, "/proc/%d/fd/%ld", borrowed->tracee.thread, file);
    // The loader knows a library by its name for ever. No program will use this spelling.
    snprintf(theirs, sizeof theirs, "/proc/thread-self/./fd/./%ld", file);
    const RemoteModule *agent = file >= 0 && copy_file(path, ours) ? load(borrowed, theirs) : NULL;
    close_remotely(borrowed, file);
    return agent;
}

// Makes a pair of sockets in the target, and sends the arena into one. Returns the other, or -1.
static int deliver_arena(Borrowed *borrowed, Door *door) {
    int pair[2];
    uint64_t place = borrowed->tracee.scratch;
    if (borrow_system_call(borrowed, SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0,
                           place) != 0 ||
        !remote_read(&borrowed->remote, place, pair, sizeof pair))
        return -1;
    int process = (int)syscall(SYS_pidfd_open, borrowed->target.pid, 0);
    int end = process >= 0 ? (int)syscall(SYS_pidfd_getfd, process, pair[0], 0) : -1;
    if (process >= 0)
        close(process);
    if (end >= 0) {
        door_send_arena(door, end, borrowed->target.pid);
        close(end);
    }
    close_remotely(borrowed, pair[0]);
    if (end >= 0)
        return pair[1];
    close_remotely(borrowed, pair[1]);
    return -1;
}

static void describe(const Target *target, AttachRequest *request) {
    request->pid = (uint32_t)target->pid;
    memcpy(request->name, target->name, sizeof request->name);
    char *command = request->command;
    size_t size = target_read(target->thread, "cmdline", command, sizeof request->command);
    while (size > 0 && command[size - 1] == '\0')
        size--;
    for (size_t index = 0; index < size; index++)
        if (command[index] == '\0')
            command[index] = ' ';
}

static AttachAnswer join(Borrowed *borrowed, const InjectSetting *setting, const AttachPoint *point,
                         bool visible) {
    AttachRequest request = {.connection = deliver_arena(borrowed, setting->door)};
    describe(&borrowed->target, &request);
    snprintf(request.session, sizeof request.session, "%s",
             door_variable(setting->door) + sizeof HELLO_VARIABLE);
    snprintf(request.agent_path, sizeof request.agent_path, "%s",
             visible ? setting->agent_path : "");
    uint64_t place = borrowed->tracee.scratch;
    if (remote_write(&borrowed->remote, place, &request, sizeof request) &&
        borrow_call(borrowed, (uintptr_t)point->join, place, 0))
        remote_read(&borrowed->remote, place, &request.answer, sizeof request.answer);
    close_remotely(borrowed, request.connection);
    return request.answer;
}

// A call that did not return explains every failure after it.
static bool refuse(const Borrowed *borrowed, Error *error, const char *reason) {
    const Target *target = &borrowed->target;
    if (borrowed->tracee.fault)
        return target_refuse(target, error,
                             "loading the agent raised signal %d, which heaptape withheld. Start "
                             "it with 'heaptape record -- COMMAND'.",
                             borrowed->tracee.fault);
    if (!borrowed->tracee.stopped)
        reason = strchr("ZX", target_state(borrowed->tracee.thread))
                     ? "it has ended."
                     : "loading the agent took too long. The thread will finish that by itself; "
                       "try again then.";
    return target_refuse(target, error, "%s", reason);
}

static bool reach_agent(Borrowed *borrowed, const char *path, bool visible, AttachPoint *point,
                        Error *error) {
    const RemoteModule *agent = find_agent(borrowed);
    if (!agent && visible)
        agent = load(borrowed, path);
    if (!agent)
        agent = load_copy(borrowed, path);
    if (!agent)
        return refuse(borrowed, error,
                      "it could not load heaptape's agent. It needs spare descriptors, a glibc as "
                      "new as heaptape's, and either /proc or heaptape's files within its sight.");
    if (!remote_read(&borrowed->remote, agent->entry, point, sizeof *point) ||
        point->version != WIRE_VERSION)
        return refuse(borrowed, error,
                      "it holds the agent of another version of heaptape. Use that version, or "
                      "restart the program.");
    return point->ready || refuse(borrowed, error, "it is still loading an agent. Try again.");
}

// Some hooks wait for the other threads to stop.
static bool finish(Borrowed *borrowed, Error *error) {
    const RemoteModule *agent = remote_module_of_kind(&borrowed->remote, REMOTE_AGENT);
    AttachPoint point;
    return (agent && remote_read(&borrowed->remote, agent->entry, &point, sizeof point) &&
            point.hazard_count <= ATTACH_MOST_HAZARDS &&
            (point.hazard_count == 0 || pause_and_finish(borrowed, &point))) ||
           refuse(borrowed, error, "its agent could not put its hooks in place.");
}

static bool inject(Borrowed *borrowed, const InjectSetting *setting, Error *error) {
    bool visible = sees_agent(borrowed, setting->agent_path);
    AttachPoint point = {0};
    if (!reach_agent(borrowed, setting->agent_path, visible, &point, error))
        return false;
    AttachAnswer answer = join(borrowed, setting, &point, visible);
    if (answer == ATTACH_TAKEN)
        return door_has_let_in(setting->door, borrowed->tracee.thread) ||
               refuse(borrowed, error, "another heaptape records it. End that recording first.");
    if (answer == ATTACH_JOINED)
        return finish(borrowed, error);
    return refuse(borrowed, error,
                  "its agent could not map heaptape's shared memory. It needs spare descriptors "
                  "and address space, and before Linux 5.6 the same network namespace or /tmp.");
}

bool inject_agent(const InjectSetting *setting, const Target *target, Error *error) {
    Borrowed borrowed;
    bool joined = borrow_begin(&borrowed, target, setting->options, sizeof(AttachRequest),
                               setting->cancelled, error) &&
                  inject(&borrowed, setting, error);
    borrow_end(&borrowed);
    return joined;
}
