#include "record/linux/attach/pause.h"

#include "os/os.h"
#include "record/linux/attach/sandbox.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// In microseconds.
enum {
    TRYING_TIME = 3000000,
    RETRY_INTERVAL = 5000,
    REAPING_INTERVAL = 1000
};

enum {
    STACK_SEARCHED = 32 << 10
};

typedef struct {
    Borrowed *borrowed;
    const AttachPoint *point;
    uint64_t deadline;
    PidList threads;
    ARRAY_OF(Tracee *) tracees;
    pthread_mutex_t lock; // of `seen`
    PidList seen;
    _Atomic bool over;
} Pause;

// An exec in the target waits until its traced threads are reaped, and holds a lock meanwhile that
// the next PTRACE_SEIZE waits for. So another thread has to reap them.
static void *reap(void *argument) {
    Pause *pause = argument;
    while (!pause->over) {
        usleep(REAPING_INTERVAL);
        for (size_t index = 0; !pause->over; index++) {
            pthread_mutex_lock(&pause->lock);
            pid_t thread = index < pause->seen.count ? pause->seen.items[index] : 0;
            pthread_mutex_unlock(&pause->lock);
            if (thread == 0)
                break;
            if (target_state(thread) == 'Z')
                waitpid(thread, NULL, __WALL | WNOHANG);
        }
    }
    return NULL;
}

static void see(Pause *pause, pid_t thread) {
    pthread_mutex_lock(&pause->lock);
    ARRAY_PUSH(pause->seen, thread);
    pthread_mutex_unlock(&pause->lock);
}

static bool is_hazard(const AttachPoint *point, uint64_t address) {
    for (size_t index = 0; index < point->hazard_count; index++)
        if (address - point->hazards[index].start < point->hazards[index].size)
            return true;
    return false;
}

// A signal handler returns to where it has interrupted the thread, which its frame holds.
static bool is_in_danger(const Pause *pause, const Tracee *tracee) {
    enum {
        PAGE = 4096,
        FROM_RETURN_TO_IP = 22 // words of a signal frame
    };
    uint64_t words[STACK_SEARCHED / 8], start = tracee->registers.rsp / 8 * 8;
    size_t size = 0;
    for (size_t part = PAGE - start % PAGE;
         size + part <= sizeof words &&
         remote_read(&pause->borrowed->remote, start + size, (char *)words + size, part);
         part = PAGE)
        size += part;
    for (size_t index = 0; index + FROM_RETURN_TO_IP < size / 8; index++)
        if (words[index] == pause->borrowed->tracee.sigreturn &&
            is_hazard(pause->point, words[index + FROM_RETURN_TO_IP]))
            return true;
    return is_hazard(pause->point, tracee->registers.rip);
}

static bool stop_thread(Pause *pause, pid_t thread) {
    if (borrow_may_be_in_transfer(thread))
        return false;
    see(pause, thread);
    Tracee *tracee = memory_resize(NULL, 1, sizeof *tracee);
    ARRAY_PUSH(pause->tracees, tracee);
    TraceeStop stop = tracee_stop(tracee, thread, pause->deadline);
    if (stop == TRACEE_STOPPED && !sandbox_allows_restart(thread))
        tracee_avoid_restart_call(tracee);
    if (stop == TRACEE_STOPPED || stop == TRACEE_SUSPENDED)
        return !is_in_danger(pause, tracee);
    return stop == TRACEE_GONE || strchr("ZX", target_state(thread));
}

// Running threads may start others, so it is done when a list has no new one.
static bool stop_all(Pause *pause) {
    pid_t pid = pause->borrowed->target.pid;
    target_list_threads(pid, &pause->threads);
    for (size_t index = 0; index < pause->threads.count; index++)
        if (pause->threads.items[index] != pause->borrowed->tracee.thread &&
            borrow_may_be_in_transfer(pause->threads.items[index]))
            return false;
    for (size_t known = 0; known < pause->seen.count; target_list_threads(pid, &pause->threads)) {
        known = pause->seen.count;
        for (size_t index = 0; index < pause->threads.count; index++)
            if (!target_is_listed(&pause->seen, pause->threads.items[index]) &&
                !stop_thread(pause, pause->threads.items[index]))
                return false;
    }
    return pause->threads.count > 0;
}

static void release_all(Pause *pause) {
    while (pause->tracees.count > 0) {
        Tracee *tracee = pause->tracees.items[--pause->tracees.count];
        tracee_release(tracee, &pause->borrowed->remote);
        free(tracee);
    }
    pthread_mutex_lock(&pause->lock);
    pause->seen.count = 1; // the borrowed thread
    pthread_mutex_unlock(&pause->lock);
}

static bool keep_trying(Pause *pause) {
    if (is_hazard(pause->point, pause->borrowed->tracee.registers.rip))
        return false;
    while (!stop_all(pause)) {
        release_all(pause);
        usleep(RETRY_INTERVAL);
        if (os_monotonic_time() + TRYING_TIME / 4 > pause->deadline)
            return false;
    }
    return true;
}

bool pause_and_finish(Borrowed *borrowed, const AttachPoint *point) {
    Pause pause = {.borrowed = borrowed,
                   .point = point,
                   .deadline = os_monotonic_time() + TRYING_TIME,
                   .lock = PTHREAD_MUTEX_INITIALIZER};
    see(&pause, borrowed->tracee.thread);
    pthread_t reaper;
    bool reaping = pthread_create(&reaper, NULL, reap, &pause) == 0;
    bool paused = reaping && keep_trying(&pause);
    bool returned = borrow_call(borrowed, (uintptr_t)point->finish, paused, 0);
    release_all(&pause);
    pause.over = true;
    if (reaping)
        pthread_join(reaper, NULL);
    free(pause.threads.items);
    free(pause.tracees.items);
    free(pause.seen.items);
    return returned;
}
