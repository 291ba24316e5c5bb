#include "agent/linux/process.h"

#include "agent/linux/attach.h"
#include "agent/linux/connection.h"
#include "agent/linux/dynamic.h"
#include "agent/linux/modules.h"
#include "agent/linux/startup.h"
#include "agent/system.h"
#include "wire/linux/syscall.h"
#include "wire/linux/time_offset.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

// The program may hold the copy of this variable that the C library really updates.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern char __libc_single_threaded __attribute__((weak, visibility("default")));

// Of the process in which this image joined the recording.
static uint32_t first_pid, first_outer_pid;
static bool in_other_namespace;
static uint64_t time_offset;

static __typeof__(pthread_getcpuclockid) *thread_clock;
static __typeof__(clock_gettime) *read_clock;

void process_forget(void) {
    session_process.epoch = session_process.lock = session_process.key = session_process.pid = 0;
    session_process.has_threads = false;
    session_process.attaching = false;
}

// A child is introduced only when it first has something to say: most just exec.
static void after_fork(void) {
    process_forget();
    session_process.pid = (uint32_t)RAW(SYS_getpid);
    in_other_namespace = !process_shares_pids();
}

static void handle_fork(void) {
    after_fork();
    attach_settle_child();
}

void process_prepare(void) {
    DYNAMIC_SET(thread_clock, dynamic_in_libc("pthread_getcpuclockid"));
    DYNAMIC_SET(read_clock, dynamic_in_libc("clock_gettime"));
    // The handler serves fork; the advice also serves _Fork and the raw system calls.
    int (*register_handlers)(void (*)(void), void (*)(void), void (*)(void), void *);
    if (DYNAMIC_SET(register_handlers, dynamic_in_libc("__register_atfork")))
        register_handlers(NULL, NULL, handle_fork, NULL);
    RAW(SYS_madvise, &session_process, sizeof session_process, MADV_WIPEONFORK);
}

bool process_join(WireHeader *header, uint32_t outer_pid) {
    session_process.pid = first_pid = (uint32_t)RAW(SYS_getpid);
    first_outer_pid = outer_pid;
    in_other_namespace = first_pid != first_outer_pid;
    return thread_join_recording(header, &__libc_single_threaded);
}

bool process_follows(uint32_t pid) {
    return session_check() && (session.header->follow_children || pid == first_pid) &&
           session_check_pulse();
}

bool process_shares_pids(void) {
    // The first process of a new namespace cannot see its parent.
    return !in_other_namespace && (RAW(SYS_getppid) != 0 || RAW(SYS_getpid) == first_pid);
}

bool system_describe_process(WireProcess *process, const char **text, size_t *text_size) {
    if (session_process.pid == 0)
        after_fork();
    if (process->forked_from != 0 && !session.header->follow_children)
        return false;
    if (!session.use_cycles)
        time_offset = time_offset_read();
    process->local_pid = session_process.pid;
    process->parent_pid = (uint32_t)RAW(SYS_getppid);
    process->pid = process->forked_from == 0 ? first_outer_pid
                   : in_other_namespace      ? connection_ask_pid(startup_session_value())
                                             : process->local_pid;
    *text = startup.description;
    *text_size = startup.description_size;
    return true;
}

void system_introduce_process(AgentThread *thread) {
    modules_announce_all(thread);
}

uint32_t system_thread_id(void) {
    // A vfork child borrows its parent's thread, and gettid would name the child. The C library
    // still knows the parent's id, though after a raw fork that is stale.
    clockid_t clock;
    if (thread_clock && thread_clock((pthread_t)__builtin_thread_pointer(), &clock) == 0) {
        uint32_t tid = (uint32_t) ~(clock >> 3);
        if (system_thread_alive(tid))
            return tid;
    }
    return (uint32_t)RAW(SYS_gettid);
}

bool system_thread_alive(uint32_t tid) {
    return RAW(SYS_tgkill, session_process.pid, tid, 0) != -ESRCH;
}

size_t system_thread_name(char name[64]) {
    name[0] = name[16] = '\0';
    RAW(SYS_prctl, PR_GET_NAME, name);
    return __builtin_strlen(name);
}

uint64_t system_now(void) {
    struct timespec now = {0};
    if (read_clock)
        read_clock(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec - time_offset;
}
