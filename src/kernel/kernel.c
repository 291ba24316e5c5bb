// The kernel's thread, and the way between it and the collector.
#include "kernel/tracker.h"

#include "wire/linux/time_offset.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    PERIOD = 8,            // milliseconds between readings, unless a buffer fills sooner
    SETTLING = 200000,     // nanoseconds that a record may take to show, after its time
    PRIORITY = -10,        // where that is allowed: the kernel drops what is not read in time
    MOST_WAITING = 2000000 // events that the collector has not taken
};

struct Kernel {
    Tracker tracker;
    pthread_t thread;
    bool runs;
    int wake;
    _Atomic bool stopping;

    // Guarded by the lock.
    pthread_mutex_t lock;
    KernelBatch ready;
    ARRAY_OF(uint32_t) wanted; // pids
};

static void load_functions(Tracker *tracker) {
    if (tracker->sources.tables != 0 && tracker->sources.sees_kernel &&
        !functions_load(&tracker->functions))
        batch_note(
            &tracker->batch, KERNEL_REMARK, tracker->sources.tables,
            memory_copy_text(
                "The kernel's functions have no names, and so most waits have no reason. "
                "/proc/kallsyms needs root, or CAP_SYSLOG and 'sysctl kernel.kptr_restrict=1'."));
}

Kernel *kernel_open(const KernelOptions *options, Error *error) {
    Kernel *kernel = memory_zeroed(1, sizeof *kernel);
    pthread_mutex_init(&kernel->lock, NULL);
    kernel->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    Tracker *tracker = &kernel->tracker;
    *tracker = (Tracker){.options = options,
                         .taps = {.sources = &tracker->sources, .buffers = &tracker->buffers},
                         .walker = walker_new(),
                         .time_offset = time_offset_read()};
    if (!sources_choose(&tracker->sources, options, &tracker->buffers, &tracker->batch, error)) {
        kernel_close(kernel);
        return NULL;
    }
    load_functions(tracker);
    if (taps_open(&tracker->taps, TAPS_MACHINE, false) == 0)
        batch_note(&tracker->batch, KERNEL_WARNING, 1 << TAPE_DISK,
                   memory_format("No disk requests are recorded: %s.", strerror(errno)));
    batch_move(&tracker->batch, &kernel->ready);
    return kernel;
}

uint32_t kernel_tables(const Kernel *kernel) {
    return kernel->tracker.sources.tables;
}

void kernel_follow_launch(Kernel *kernel, uint32_t pid) {
    Tracker *tracker = &kernel->tracker;
    tracker->launched = pid;
    tracker->launch_tap = taps_open(&tracker->taps, (int)pid, true);
    if (tracker->launch_tap == 0)
        batch_note(&tracker->batch, KERNEL_WARNING, tracker->sources.tables,
                   memory_format("The kernel refuses to follow the command: %s.", strerror(errno)));
}

bool kernel_follow(Kernel *kernel, uint32_t pid, Error *error) {
    if (!kernel->runs)
        return kernel_tables(kernel) == 0 || adopt_process(&kernel->tracker, pid, error);
    pthread_mutex_lock(&kernel->lock);
    ARRAY_PUSH(kernel->wanted, pid);
    pthread_mutex_unlock(&kernel->lock);
    eventfd_write(kernel->wake, 1);
    return true;
}

// Returns false once it is to stop. While the collector is far behind, the buffers are left to
// overflow, which the kernel counts.
static bool make_round(Kernel *kernel) {
    Tracker *tracker = &kernel->tracker;
    pthread_mutex_lock(&kernel->lock);
    batch_move(&tracker->batch, &kernel->ready);
    __typeof__(kernel->wanted) wanted = kernel->wanted;
    kernel->wanted = (__typeof__(wanted)){0};
    bool has_room = kernel->ready.events.count < MOST_WAITING;
    pthread_mutex_unlock(&kernel->lock);
    // A child that has inherited its taps is known by the time that it has reported.
    if (wanted.count > 0)
        tracker_read(tracker, tracker_now(tracker));
    for (size_t index = 0; index < wanted.count; index++) {
        Error error;
        if (!adopt_process(tracker, wanted.items[index], &error))
            batch_note(&tracker->batch, KERNEL_WARNING, tracker->sources.tables,
                       memory_copy_text(error.message));
    }
    free(wanted.items);
    buffers_wait(&tracker->buffers, kernel->wake, PERIOD);
    eventfd_read(kernel->wake, &(eventfd_t){0});
    if (kernel->stopping)
        return false;
    if (has_room)
        tracker_read(tracker, tracker_now(tracker) - SETTLING);
    peek_all(tracker);
    return true;
}

static void *work(void *argument) {
    setpriority(PRIO_PROCESS, (id_t)gettid(), PRIORITY);
    while (make_round(argument))
        continue;
    return NULL;
}

bool kernel_start(Kernel *kernel, Error *error) {
    if (kernel_tables(kernel) == 0)
        return true;
    batch_move(&kernel->tracker.batch, &kernel->ready);
    int failure = pthread_create(&kernel->thread, NULL, work, kernel);
    kernel->runs = failure == 0;
    return kernel->runs || error_set(error, "cannot start a thread: %s.", strerror(failure));
}

void kernel_take(Kernel *kernel, KernelBatch *batch) {
    pthread_mutex_lock(&kernel->lock);
    batch_move(&kernel->ready, batch);
    pthread_mutex_unlock(&kernel->lock);
}

const char *kernel_function(const Kernel *kernel, uint64_t address, uint64_t *offset) {
    const KernelFunctions *functions = &kernel->tracker.functions;
    const char *name = functions_find(functions, address);
    *offset = name ? address - functions->all.items[0].address : 0;
    return name;
}

void kernel_stop(Kernel *kernel, uint64_t end) {
    if (!kernel->runs)
        return;
    kernel->stopping = true;
    eventfd_write(kernel->wake, 1);
    pthread_join(kernel->thread, NULL);
    kernel->runs = false;
    tracker_finish(&kernel->tracker, end);
    batch_move(&kernel->tracker.batch, &kernel->ready);
}

void kernel_close(Kernel *kernel) {
    kernel_stop(kernel, 0);
    tracker_free(&kernel->tracker);
    kernel_batch_free(&kernel->ready);
    free(kernel->wanted.items);
    if (kernel->wake >= 0)
        close(kernel->wake);
    pthread_mutex_destroy(&kernel->lock);
    free(kernel);
}
