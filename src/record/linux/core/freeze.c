#include "record/linux/core/freeze.h"

#include "os/os.h"
#include "record/linux/attach/borrow.h"
#include "record/linux/attach/sandbox.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// In microseconds.
enum {
    STOPPING_TIME = 1000000,      // for each thread
    UNINTERRUPTIBLE_TIME = 20000, // instead, for one that may hang on a disk or a server
    TRANSFER_TIME = 300000,
    DYING_TIME = 1000000,
    NAP = 1000,
    REAPING_INTERVAL = 20000
};

typedef struct {
    Frozen *frozen;
    FrozenWork *work;
    void *context;
    Error *error;
    bool succeeded;
    Map seen;
} Freeze;

// Such a transfer usually ends in a moment.
static void await_transfers(pid_t pid) {
    uint64_t deadline = os_monotonic_time() + TRANSFER_TIME;
    PidList threads = {0};
    target_list_threads(pid, &threads);
    for (size_t index = 0; index < threads.count; index++)
        while (borrow_may_be_in_transfer(threads.items[index]) && os_monotonic_time() < deadline)
            usleep(NAP);
    free(threads.items);
}

// The line is the call's number, its six arguments, and then sp and ip; outside a call, -1, sp, ip.
static void read_shown_registers(Tracee *tracee) {
    char text[256], *next = text;
    uint64_t words[9] = {0};
    size_t count = 0;
    target_read(tracee->thread, "syscall", text, sizeof text);
    while (count < COUNT_OF(words) && *next && strchr(" -0123456789", *next))
        words[count++] = strtoull(next, &next, 0);
    if (count >= 3)
        tracee->registers = (struct user_regs_struct){
            .orig_rax = words[0], .rsp = words[count - 2], .rip = words[count - 1], .cs = 0x33};
}

static TraceeStop stop_gently(Tracee *tracee, pid_t thread) {
    uint64_t patience = target_state(thread) == 'D' ? UNINTERRUPTIBLE_TIME : STOPPING_TIME;
    TraceeStop stop = tracee_stop(tracee, thread, os_monotonic_time() + patience);
    if (stop == TRACEE_STOPPED && tracee_was_blocked(&tracee->registers) &&
        !sandbox_allows_restart(thread))
        tracee_avoid_restart_call(tracee);
    return stop;
}

// Returns false if the system forbids it.
static bool take_thread(Frozen *frozen, pid_t id) {
    FrozenThread *thread = memory_zeroed(1, sizeof *thread);
    thread->tracee.thread = id;
    bool spared = !frozen->fault.tid && borrow_may_be_in_transfer(id);
    TraceeStop stop = spared ? TRACEE_STUCK : stop_gently(&thread->tracee, id);
    if (stop == TRACEE_GONE || stop == TRACEE_DENIED) {
        free(thread);
        return stop == TRACEE_GONE || strchr("ZX", target_state(id));
    }
    if (stop == TRACEE_STUCK) {
        thread->why_not_stopped =
            spared ? "a stop would have cut its transfer of data short" : "it did not stop in time";
        read_shown_registers(&thread->tracee);
    }
    size_t length = target_read(id, "comm", thread->name, sizeof thread->name);
    thread->name[length - (length > 0)] = '\0';
    ARRAY_PUSH(frozen->threads, thread);
    return true;
}

// Running threads may start others, so it is done when a list has no new one.
static bool stop_all(Freeze *freeze) {
    Frozen *frozen = freeze->frozen;
    PidList listed = {0};
    bool allowed = true;
    for (bool any_new = true; any_new && allowed;) {
        any_new = false;
        target_list_threads(frozen->target.pid, &listed);
        for (size_t index = 0; index < listed.count && allowed; index++) {
            if (map_get(&freeze->seen, (uint64_t)listed.items[index]))
                continue;
            map_set(&freeze->seen, (uint64_t)listed.items[index], 1);
            allowed = take_thread(frozen, listed.items[index]);
            any_new = true;
        }
    }
    free(listed.items);
    return allowed;
}

static bool put_faulting_first(Frozen *frozen) {
    FrozenThread **threads = frozen->threads.items;
    for (size_t index = 0; index < frozen->threads.count; index++) {
        FrozenThread *thread = threads[index];
        if (target_own_id(thread->tracee.thread) == frozen->fault.tid) {
            memmove(threads + 1, threads, index * sizeof(FrozenThread *));
            threads[0] = thread;
            return true;
        }
    }
    return false;
}

// The other threads stay stopped meanwhile, so that a crashed program does nothing more.
static void let_die(Frozen *frozen) {
    Tracee *faulting = &frozen->threads.items[0]->tracee;
    uint32_t one = 1;
    struct iovec here = {&one, sizeof one}, there = {(void *)frozen->fault.release, sizeof one};
    if (process_vm_writev(faulting->thread, &here, 1, &there, 1, 0) != sizeof one)
        return;
    tracee_release(faulting, NULL);
    uint64_t deadline = os_monotonic_time() + DYING_TIME;
    while (target_status(faulting->thread, "VmSize") > 0 && os_monotonic_time() < deadline)
        usleep(NAP);
}

static bool stop_and_work(Freeze *freeze) {
    Frozen *frozen = freeze->frozen;
    if (!stop_all(freeze))
        return target_refuse_denied(&frozen->target, freeze->error);
    if (frozen->threads.count == 0 || (frozen->fault.tid && !put_faulting_first(frozen)))
        return target_refuse(&frozen->target, freeze->error, "it has ended.");
    bool worked = freeze->work(frozen, freeze->context, freeze->error);
    if (frozen->fault.tid)
        let_die(frozen);
    return worked;
}

// The end of this thread also releases those that never stopped.
static void *trace(void *argument) {
    Freeze *freeze = argument;
    Frozen *frozen = freeze->frozen;
    if (!frozen->fault.tid)
        await_transfers(frozen->target.pid);
    uint64_t start = os_monotonic_time();
    freeze->succeeded = stop_and_work(freeze);
    for (size_t index = 0; index < frozen->threads.count; index++)
        tracee_release(&frozen->threads.items[index]->tracee, NULL);
    frozen->paused = os_monotonic_time() - start;
    return NULL;
}

// An exec in the target waits until its traced threads are reaped, and holds a lock meanwhile that
// the tracer's next PTRACE_SEIZE waits for.
static void reap_until_done(pthread_t tracer, pid_t pid) {
    PidList threads = {0};
    for (;;) {
        uint64_t until = os_calendar_time() + REAPING_INTERVAL;
        struct timespec limit = {(time_t)(until / 1000000), (long)(until % 1000000 * 1000)};
        if (pthread_timedjoin_np(tracer, NULL, &limit) == 0)
            break;
        target_list_threads(pid, &threads);
        for (size_t index = 0; index < threads.count; index++) {
            siginfo_t news = {0};
            id_t thread = (id_t)threads.items[index];
            if (waitid(P_PID, thread, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
                news.si_pid != 0 && news.si_code != CLD_TRAPPED)
                waitpid(news.si_pid, NULL, __WALL | WNOHANG);
        }
    }
    free(threads.items);
}

bool freeze_and_run(Frozen *frozen, FrozenWork *work, void *context, Error *error) {
    Freeze freeze = {.frozen = frozen, .work = work, .context = context, .error = error};
    // Ctrl-Z would leave the target stopped along with heaptape.
    sigset_t stopping, before;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &stopping, &before);
    pthread_t tracer;
    int failure = pthread_create(&tracer, NULL, trace, &freeze);
    if (failure == 0)
        reap_until_done(tracer, frozen->target.pid);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    map_free(&freeze.seen);
    return failure ? error_set(error, "cannot start a thread: %s.", strerror(failure))
                   : freeze.succeeded;
}

void freeze_free(Frozen *frozen) {
    for (size_t index = 0; index < frozen->threads.count; index++)
        free(frozen->threads.items[index]);
    free(frozen->threads.items);
}
