#include "record/recording.h"

#include "base/memory.h"
#include "record/collector.h"
#include "record/control.h"
#include "record/linux/agent_file.h"
#include "record/linux/attach/attacher.h"
#include "record/linux/door.h"
#include "record/linux/job.h"
#include "record/linux/launch.h"
#include "record/linux/signals.h"
#include "record/linux/witness.h"
#include "record/output.h"
#include "record/requests.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// In microseconds.
enum {
    SHORTEST_SLEEP = 1000,
    LONGEST_SLEEP = 16000,
    LINGER_NOTICE = 500000,  // after the command's end, before saying that others still run
    SIGNAL_MEMORY = 5000000, // a command that ends this soon after a signal was ended by it
    WAITING_SLEEP = 50000
};

typedef struct {
    const RecordOptions *options;
    const RecordObserver *observer;
    Door *door;
    Control *control;
    AgentFile agent;
    Launch launch;
    Job job;
    Attacher *attacher;
    Output output;
    Arena *arena;
    Collector *collector;
    uint64_t command_end, last_signal; // 0 until then
    bool said_lingering;
    bool others_run; // when recording stopped
} Recording;

// A descriptor that heaptape opens must not pass for a standard one that was closed.
static void fill_standard_descriptors(void) {
    int descriptor;
    do
        descriptor = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    if (descriptor >= 0)
        close(descriptor);
}

static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool open_collector(Recording *recording, Error *error) {
    const RecordOptions *options = recording->options;
    pid_t pid = recording->launch.pid;
    os_file_claim(recording->output.descriptor);
    recording->arena = arena_create(error);
    if (!recording->arena)
        return false;
    recording->control = control_open(error);
    if (!recording->control)
        return false;
    recording->collector =
        collector_open(recording->arena, options, &recording->output, recording->observer, error);
    ControlLink link = control_own_link(recording->control);
    return recording->collector &&
           door_open(recording->door, recording->arena, options->follow_children ? 0 : pid,
                     error) &&
           recording->observer->opened(&link, error);
}

// `heaptape top` tells a growing tape from a cut one by its claim, which a replacement loses.
static bool commit_output(Recording *recording, Error *error) {
    if (!output_commit(&recording->output, error))
        return false;
    os_file_claim(recording->output.descriptor);
    return true;
}

static bool find_door_and_agent(Recording *recording, Error *error) {
    fill_standard_descriptors();
    recording->door = door_create(error);
    return recording->door && agent_file_find(&recording->agent, door_path(recording->door), error);
}

static RecordOutcome start(Recording *recording, Error *error) {
    const RecordOptions *options = recording->options;
    Launch *launch = &recording->launch;
    if (!find_door_and_agent(recording, error))
        return RECORD_FAILED;
    RecordOutcome outcome = launch_prepare(launch, options, recording->agent.path,
                                           door_variable(recording->door), error);
    if (outcome != RECORD_DONE)
        return outcome;
    // Opening a pipe waits for its reader, and Ctrl-C must still end that.
    if (!output_open(&recording->output, options, options->command[0], (uint32_t)launch->pid,
                     error))
        return RECORD_FAILED;
    signals_take_over();
    witness_start(door_path(recording->door));
    job_open(&recording->job);
    raise_descriptor_limit();
    if (!open_collector(recording, error))
        return RECORD_FAILED;
    outcome = launch_start(launch, error);
    if (outcome != RECORD_DONE)
        return outcome;
    collector_expect(recording->collector, (uint32_t)launch->pid, options->command[0]);
    launch_let_go_of_descriptors();
    signals_listen();
    return RECORD_DONE;
}

// Returns whether a signal has asked for an end.
static bool pass_signals_on(Recording *recording) {
    pid_t command = recording->launch.ended ? 0 : recording->launch.pid;
    bool ends = signals_pass_on(command);
    if (command != 0)
        job_follow(&recording->job, command);
    else
        job_close(&recording->job);
    return ends;
}

// The command has ended, and others have not. Returns whether to wait for them.
static bool keep_waiting(Recording *recording, uint64_t time) {
    if (recording->command_end == 0)
        recording->command_end = time;
    if (time < recording->command_end + LINGER_NOTICE)
        return true;
    if (recording->last_signal != 0 &&
        recording->last_signal + SIGNAL_MEMORY > recording->command_end) {
        recording->observer->say("recording stops. Processes that the command started still run.");
        return false;
    }
    if (!recording->said_lingering)
        recording->observer->say("the command has exited, but processes that it started still run. "
                                 "Recording goes on until they end; Ctrl-C stops it.");
    recording->said_lingering = true;
    return true;
}

static bool make_round(Recording *recording) {
    control_listen(recording->control);
    bool busy = collector_round(recording->collector);
    control_answer(recording->control, requests_serve, recording->collector);
    return busy;
}

static void record(Recording *recording) {
    const RecordOptions *options = recording->options;
    Collector *collector = recording->collector;
    recording->others_run = true;
    for (uint64_t sleep = SHORTEST_SLEEP; !collector_is_stuck(collector);) {
        // A process in the middle of an exec uses no arena, but this round then reads its notice.
        uint64_t visits = door_visits(recording->door);
        // Before the command is reaped, so that its last signal is still known to be its own.
        if (pass_signals_on(recording))
            recording->last_signal = collector_totals(collector)->time + 1;
        bool ended = launch_wait(&recording->launch, false);
        bool unused = ended && !arena_in_use(recording->arena);
        bool busy = make_round(recording);
        if (unused && !collector_expects_more(collector) && visits == door_visits(recording->door))
            recording->others_run = false;
        const RecordTotals *totals = collector_totals(collector);
        if (!recording->others_run || (options->duration && totals->time >= options->duration) ||
            (ended && (!options->follow_children || !keep_waiting(recording, totals->time))))
            return;
        recording->observer->recording(options, totals);
        sleep = busy ? SHORTEST_SLEEP : MIN_OF(2 * sleep, LONGEST_SLEEP);
        if (options->duration)
            sleep = MIN_OF(sleep, options->duration - totals->time);
        if (ended || !launch_wait(&recording->launch, false))
            arena_sleep(recording->arena, (uint32_t)sleep);
    }
}

static void close_arena(Recording *recording) {
    if (recording->door)
        door_close(recording->door);
    if (recording->control)
        control_close(recording->control);
    if (recording->arena)
        arena_close(recording->arena);
    recording->door = NULL;
    recording->control = NULL;
    recording->arena = NULL;
}

static void await_symbols(Recording *recording) {
    for (uint64_t done, all; !collector_await_symbols(recording->collector, &done, &all);) {
        recording->observer->symbolizing(done, all);
        if (pass_signals_on(recording) && recording->launch.ended) {
            recording->observer->say("some frames have no symbols yet. "
                                     "'heaptape symbolize' adds them.");
            return;
        }
    }
}

static bool finish_tape(Recording *recording, Error *error) {
    collector_stop(recording->collector);
    close_arena(recording);
    await_symbols(recording);
    RecordTotals totals = *collector_totals(recording->collector);
    bool sound = collector_close(recording->collector, recording->observer, error);
    recording->collector = NULL;
    recording->observer->closed();
    struct stat status;
    totals.in_file = stat(recording->output.path, &status) == 0 && S_ISREG(status.st_mode);
    if (totals.in_file)
        totals.tape_bytes = (uint64_t)status.st_size;
    if (sound)
        recording->observer->finished(recording->options, recording->output.path, &totals);
    return sound;
}

static void await_command(Recording *recording) {
    while (!launch_wait(&recording->launch, false)) {
        pass_signals_on(recording);
        usleep(WAITING_SLEEP);
    }
}

static RecordOutcome follow(Recording *recording, Error *error) {
    bool sound = commit_output(recording, error);
    if (sound) {
        record(recording);
        sound = finish_tape(recording, error);
    }
    close_arena(recording);
    if (!sound) {
        recording->observer->say(error->message);
        if (!launch_wait(&recording->launch, false))
            recording->observer->say("recording has stopped. The command runs on.");
    }
    await_command(recording);
    if (sound)
        return RECORD_DONE;
    error_set(error, "the tape is incomplete. The command's exit status was %d.",
              recording->launch.status);
    return RECORD_FAILED;
}

static RecordOutcome launch_and_follow(Recording *recording, Error *error) {
    RecordOutcome outcome = start(recording, error);
    return outcome == RECORD_DONE ? follow(recording, error) : outcome;
}

static bool start_attaching(Recording *recording, Error *error) {
    const RecordOptions *options = recording->options;
    Target first;
    if (!find_door_and_agent(recording, error) || !attacher_check(options, &first, error) ||
        !output_open(&recording->output, options, first.name, (uint32_t)first.pid, error))
        return false;
    signals_take_over();
    witness_start(door_path(recording->door));
    raise_descriptor_limit();
    recording->attacher =
        attacher_open(options, recording->observer, recording->door, recording->agent.path);
    if (!open_collector(recording, error))
        return false;
    signals_listen();
    return true;
}

// The duration counts from when all processes have joined. Until then, a refusal leaves no tape.
static bool record_attached(Recording *recording, Error *error) {
    const RecordOptions *options = recording->options;
    Collector *collector = recording->collector;
    uint64_t end = UINT64_MAX;
    bool joined = false;
    recording->others_run = true;
    for (uint64_t sleep = SHORTEST_SLEEP; !collector_is_stuck(collector);) {
        bool interrupted = signals_pass_on(0);
        if (!attacher_advance(recording->attacher, collector, error))
            return false;
        if (!joined && !attacher_is_busy(recording->attacher)) {
            joined = true;
            end = options->duration ? collector_totals(collector)->time + options->duration : end;
            if (!commit_output(recording, error))
                return false;
        }
        uint64_t visits = door_visits(recording->door);
        bool may_end = joined && options->name_count == 0;
        bool unused = may_end && !arena_in_use(recording->arena);
        bool busy = make_round(recording);
        if (unused && !collector_expects_more(collector) && visits == door_visits(recording->door))
            recording->others_run = false;
        const RecordTotals *totals = collector_totals(collector);
        if (interrupted || !recording->others_run || totals->time >= end ||
            (may_end && !options->follow_children && !collector_has_processes(collector)))
            break;
        recording->observer->recording(options, totals);
        sleep = busy || !joined ? SHORTEST_SLEEP : MIN_OF(2 * sleep, LONGEST_SLEEP);
        arena_sleep(recording->arena, (uint32_t)MIN_OF(sleep, end - totals->time));
    }
    return commit_output(recording, error);
}

// A thread that has been borrowed is given back first.
static void stop_attaching(Recording *recording) {
    attacher_cancel(recording->attacher);
    while (recording->collector && attacher_is_busy(recording->attacher)) {
        attacher_advance(recording->attacher, recording->collector, &(Error){{0}});
        make_round(recording);
        arena_sleep(recording->arena, SHORTEST_SLEEP);
    }
    attacher_close(recording->attacher);
}

static RecordOutcome attach_and_follow(Recording *recording, Error *error) {
    bool sound = start_attaching(recording, error) && record_attached(recording, error);
    if (recording->attacher)
        stop_attaching(recording);
    return sound && finish_tape(recording, error) ? RECORD_DONE : RECORD_FAILED;
}

RecordOutcome recording_run(const RecordOptions *options, const RecordObserver *observer,
                            int *status, Error *error) {
    Recording recording = {.options = options,
                           .observer = observer,
                           .launch = {.channel = -1, .ended = true},
                           .job = {.terminal = -1}};
    RecordOutcome outcome = options->command ? launch_and_follow(&recording, error)
                                             : attach_and_follow(&recording, error);
    if (recording.collector)
        collector_close(recording.collector, NULL, &(Error){{0}});
    close_arena(&recording);
    observer->closed();
    output_discard(&recording.output);
    launch_wait(&recording.launch, true);
    agent_file_release(&recording.agent, recording.others_run);
    job_close(&recording.job);
    witness_dismiss();
    free(recording.output.path);
    *status = recording.launch.status;
    return outcome;
}
