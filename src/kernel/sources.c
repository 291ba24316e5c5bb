#include "kernel/sources.h"

#include "kernel/proc.h"
#include "kernel/samples.h"
#include "kernel/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define FOR_KERNEL "root, CAP_PERFMON, or 'sysctl kernel.perf_event_paranoid=1'"

// A record takes the room of its longest stack, whatever its own.
enum {
    SAMPLE_COPY = 0xfff8,
    EVENT_COPY = 16 << 10,
    LEAST_RECORDS = 16, // in a buffer
    SAMPLE_BUFFER = 4 << 20,
    BURST_BUFFER = 32 << 20, // where events may come without a pause
    ALL_BUFFERS = 512 << 20
};

enum {
    LOST_COUNT = 1 << 4 // PERF_FORMAT_LOST, since Linux 6.0
};

typedef struct {
    Sources *sources;
    const KernelOptions *options;
    const PerfBuffers *buffers;
    KernelBatch *batch;
    int tracefs;
} Chooser;

static bool opens(struct perf_event_attr attributes, int pid, int cpu) {
    attributes.disabled = 1;
    int descriptor = buffers_open_event(attributes, pid, cpu);
    return descriptor >= 0 && close(descriptor) == 0;
}

// Drops what an older kernel does not know.
static bool add(Chooser *chooser, Source source) {
    bool is_global = source.kind == SOURCE_COMPLETION;
    struct perf_event_attr *attributes = &source.attributes;
    attributes->inherit = !is_global;
    attributes->exclude_kernel = attributes->exclude_callchain_kernel =
        !chooser->sources->sees_kernel;
    for (int news = 2; news >= 0; news--) {
        attributes->read_format = news > 1 ? LOST_COUNT : 0;
        attributes->inherit_thread = news > 0 && !is_global && !chooser->options->follow_children;
        if (opens(*attributes, is_global ? -1 : 0, chooser->buffers->all.items[0].cpu)) {
            ARRAY_PUSH(chooser->sources->all, source);
            return true;
        }
    }
    return false;
}

static Source with_stacks(const Chooser *chooser, SourceKind kind, uint32_t type, uint64_t config,
                          uint32_t copy) {
    return (Source){
        kind,
        {.type = type,
         .config = config,
         .sample_period = 1,
         .sample_type = SAMPLES_WITH_STACKS,
         .sample_regs_user = SAMPLES_REGISTERS,
         .sample_stack_user = (uint32_t)MIN_OF(copy, chooser->buffers->size / LEAST_RECORDS),
         .exclude_callchain_user = 1},
        NULL,
        {0}};
}

// `wanted` has a bit for each field.
static bool add_tracepoint(Chooser *chooser, SourceKind kind, const char *name, unsigned wanted) {
    static const char *const fields[FIELDS] = {"pid",       "dev",  "sector",
                                               "nr_sector", "rwbs", "error"};
    uint64_t id = tracefs_id(chooser->tracefs, name);
    Source source = with_stacks(chooser, kind, PERF_TYPE_TRACEPOINT, id, EVENT_COPY);
    source.name = name;
    if (kind == SOURCE_COMPLETION)
        source.attributes.sample_type = SAMPLES_WITHOUT_STACKS;
    for (size_t field = 0; field < FIELDS; field++)
        if (wanted >> field & 1 &&
            (source.fields[field] = tracefs_field(chooser->tracefs, name, fields[field])) == 0)
            return false;
    return id != 0 && chooser->sources->sees_kernel && add(chooser, source);
}

static void add_samples(Chooser *chooser) {
    char text[32];
    uint32_t rate = chooser->options->cpu_rate;
    unsigned long most =
        proc_read(AT_FDCWD, text, sizeof text, "/proc/sys/kernel/perf_event_max_sample_rate")
            ? strtoul(text, NULL, 10)
            : rate;
    if (most > 0 && rate > most) {
        batch_note(chooser->batch, KERNEL_REMARK, 1 << TAPE_CPU,
                   memory_format("The CPU is sampled %lu times a second, and not %u: the setting "
                                 "kernel.perf_event_max_sample_rate allows no more.",
                                 most, rate));
        rate = (uint32_t)most;
    }
    Source source =
        with_stacks(chooser, SOURCE_CPU, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, SAMPLE_COPY);
    source.attributes.sample_period = 1000000000 / rate;
    if (!add(chooser, source)) {
        batch_note(chooser->batch, KERNEL_WARNING, 1 << TAPE_CPU,
                   memory_format("--cpu records nothing: the kernel refuses to sample stacks: %s.",
                                 strerror(errno)));
        return;
    }
    chooser->sources->tables |= 1 << TAPE_CPU;
    if (!chooser->sources->sees_kernel)
        batch_note(
            chooser->batch, KERNEL_REMARK, 1 << TAPE_CPU,
            memory_copy_text(
                "Only time outside the kernel is sampled. Time in the kernel needs " FOR_KERNEL
                "."));
}

static void add_waits(Chooser *chooser) {
    chooser->sources->tables |= 1 << TAPE_BLOCKED;
    if (!chooser->sources->sees_kernel ||
        !add(chooser, with_stacks(chooser, SOURCE_SWITCH, PERF_TYPE_SOFTWARE,
                                  PERF_COUNT_SW_CONTEXT_SWITCHES, EVENT_COPY)))
        batch_note(
            chooser->batch, KERNEL_REMARK, 1 << TAPE_BLOCKED,
            memory_copy_text("Every wait is recorded with its length, but only those of about 10 "
                             "ms or more have a stack and a reason, and none has a waker. Stacks "
                             "at every switch need " FOR_KERNEL ", and wakers need root."));
    else if (!add_tracepoint(chooser, SOURCE_WAKING, "sched:sched_waking", 1 << FIELD_PID))
        batch_note(chooser->batch, KERNEL_REMARK, 1 << TAPE_BLOCKED,
                   memory_copy_text("Waits are recorded without their wakers. Those need root, and "
                                    "a kernel with the tracepoint sched:sched_waking."));
}

static void add_disks(Chooser *chooser) {
    unsigned fields =
        1 << FIELD_DEVICE | 1 << FIELD_SECTOR | 1 << FIELD_SECTORS | 1 << FIELD_OPERATION;
    size_t count = chooser->sources->all.count;
    if (add_tracepoint(chooser, SOURCE_REQUEST, "block:block_getrq", fields) &&
        add_tracepoint(chooser, SOURCE_COMPLETION, "block:block_rq_complete",
                       fields | 1 << FIELD_ERROR))
        chooser->sources->tables |= 1 << TAPE_DISK;
    else
        chooser->sources->all.count = count;
}

static bool is_repeated(char *const *names, size_t index) {
    for (size_t earlier = 0; earlier < index; earlier++)
        if (strcmp(names[earlier], names[index]) == 0)
            return true;
    return false;
}

static bool add_named(Chooser *chooser, Error *error) {
    char *const *names = chooser->options->tracepoints;
    for (size_t index = 0; index < chooser->options->tracepoint_count; index++) {
        if (chooser->tracefs >= 0 && tracefs_id(chooser->tracefs, names[index]) == 0)
            return error_set(error,
                             "this kernel has no tracepoint '%s'. A name is whole, as in "
                             "syscalls:sys_enter_openat, and 'perf list tracepoint' shows all.",
                             names[index]);
        if (is_repeated(names, index) ||
            add_tracepoint(chooser, SOURCE_TRACEPOINT, names[index], 0))
            chooser->sources->tables |= 1 << TAPE_TRACE;
        else
            batch_note(chooser->batch, KERNEL_WARNING, 1 << TAPE_TRACE,
                       memory_format("%s is not recorded: tracepoints need root.", names[index]));
    }
    return true;
}

static void note_refusal(const KernelOptions *options, KernelBatch *batch) {
    const char *why =
        errno == EACCES  ? "perf_event_open is not allowed. That needs root, CAP_PERFMON, or "
                           "'sysctl kernel.perf_event_paranoid=2'"
        : errno == EPERM ? "perf_event_open is forbidden here, as in many containers. Give the "
                           "container CAP_PERFMON"
        : errno == ENOMEM
            ? "too little memory may be locked for the kernel's buffers. Raise 'ulimit -l'"
        : errno == ENOSYS ? "this kernel has no perf_event_open"
                          : strerror(errno);
    uint32_t tables =
        (uint32_t)((options->cpu_rate > 0) << TAPE_CPU | options->blocked << TAPE_BLOCKED |
                   (options->tracepoint_count > 0) << TAPE_TRACE);
    if (tables != 0)
        batch_note(batch, KERNEL_WARNING, tables,
                   memory_format("No samples, waits or tracepoints are recorded: %s.", why));
}

static size_t buffer_size(const KernelOptions *options) {
    size_t size = options->blocked || options->tracepoint_count > 0 || options->cpu_rate > 2000
                      ? BURST_BUFFER
                      : SAMPLE_BUFFER;
    while (size * (size_t)sysconf(_SC_NPROCESSORS_CONF) > ALL_BUFFERS)
        size /= 2;
    return size;
}

static bool add_all(Chooser *chooser, Error *error) {
    const KernelOptions *options = chooser->options;
    if (options->blocked || options->disk || options->tracepoint_count > 0)
        chooser->tracefs = tracefs_open();
    if (options->cpu_rate > 0)
        add_samples(chooser);
    if (options->blocked)
        add_waits(chooser);
    if (options->disk)
        add_disks(chooser);
    bool sound = add_named(chooser, error);
    if (chooser->tracefs >= 0)
        close(chooser->tracefs);
    return sound;
}

bool sources_choose(Sources *sources, const KernelOptions *options, PerfBuffers *buffers,
                    KernelBatch *batch, Error *error) {
    Chooser chooser = {sources, options, buffers, batch, -1};
    Source life = {SOURCE_LIFE,
                   {.type = PERF_TYPE_SOFTWARE,
                    .config = PERF_COUNT_SW_DUMMY,
                    .mmap = 1,
                    .mmap2 = 1,
                    .comm = 1,
                    .comm_exec = 1,
                    .task = 1},
                   NULL,
                   {0}};
    sources->sees_kernel = opens(life.attributes, 0, -1);
    life.attributes.context_switch = options->blocked;
    bool sound = true;
    if (buffers_open(buffers, buffer_size(options)) && add(&chooser, life))
        sound = add_all(&chooser, error);
    else
        note_refusal(options, batch);
    if (options->disk && !(sources->tables >> TAPE_DISK & 1))
        batch_note(batch, KERNEL_REMARK, 1 << TAPE_IO,
                   memory_copy_text("Calls are recorded, but not the disk requests behind them. "
                                    "Those need root, and a kernel with the block tracepoints."));
    if (sources->tables == 0) {
        sources->all.count = 0;
        buffers_close(buffers);
    }
    return sound;
}
