#include "record/recording.h"

#include "base/memory.h"
#include "record/linux/agent_file.h"
#include "record/linux/arena_sharing.h"
#include "record/linux/attach/attacher.h"
#include "record/linux/door.h"
#include "record/linux/exhaustion.h"
#include "record/linux/feed.h"
#include "record/linux/job.h"
#include "record/linux/launch.h"
#include "record/linux/signals.h"
#include "record/linux/witness.h"
#include "record/recorder.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

// In microseconds.
enum {
    ATTACHING_SLEEP = 1000,
    WAITING_SLEEP = 50000
};

typedef struct {
    Recorder recorder;
    Door *door;
    AgentFile agent;
    Launch launch;
    Job job;
    Attacher *attacher; // NULL for an attach that needs no agent
    Feed *feed;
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
    Recorder *recorder = &recording->recorder;
    const RecordOptions *options = recorder->options;
    if (record_options_watch_threads(options) && !(recording->feed = feed_open(options, error)))
        return false;
    pid_t launched = options->command ? recording->launch.pid : 0;
    return recorder_open(recorder, error) &&
           feed_start(recording->feed, recorder->collector, recorder->observer, (uint32_t)launched,
                      !launched && !recording->attacher, error) &&
           door_open(recording->door, recorder->arena, options->follow_children ? 0 : launched,
                     error) &&
           recorder_announce(recorder, error);
}

static bool find_door_and_agent(Recording *recording, Error *error) {
    fill_standard_descriptors();
    recording->door = door_create(error);
    return recording->door && agent_file_find(&recording->agent, door_path(recording->door), error);
}

static RecordOutcome start(Recording *recording, Error *error) {
    const RecordOptions *options = recording->recorder.options;
    Launch *launch = &recording->launch;
    if (!find_door_and_agent(recording, error))
        return RECORD_FAILED;
    RecordOutcome outcome = launch_prepare(launch, options, recording->agent.path,
                                           door_variable(recording->door), error);
    if (outcome != RECORD_DONE)
        return outcome;
    // Opening a pipe waits for its reader, and Ctrl-C must still end that.
    if (!output_open(&recording->recorder.output, options, options->command[0],
                     (uint32_t)launch->pid, error))
        return RECORD_FAILED;
    signals_take_over();
    witness_start(door_path(recording->door));
    job_open(&recording->job);
    raise_descriptor_limit();
    if (!open_collector(recording, error))
        return RECORD_FAILED;
    exhaustion_defer();
    outcome = launch_start(launch, error);
    exhaustion_allow();
    if (outcome != RECORD_DONE)
        return outcome;
    launch_let_go_of_descriptors();
    signals_listen();
    return RECORD_DONE;
}

static bool command_has_ended(Recording *recording) {
    exhaustion_defer();
    bool ended = launch_wait(&recording->launch, false);
    exhaustion_allow();
    return ended;
}

static bool commit(Recording *recording, Error *error) {
    exhaustion_defer();
    bool sound = recorder_commit(&recording->recorder, error);
    exhaustion_allow();
    return sound;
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

// Makes a round, and notes whether it was the last one that any process had a part in.
static void make_round(Recording *recording, bool may_end) {
    Recorder *recorder = &recording->recorder;
    // A process in the middle of an exec uses no arena, but this round then reads its notice.
    uint64_t visits = door_visits(recording->door);
    bool unused = may_end && !arena_in_use(recorder->arena);
    feed_gather(recording->feed);
    recorder_round(recorder);
    feed_apply(recording->feed);
    recording->others_run = !unused || feed_has_processes(recording->feed) ||
                            collector_expects_more(recorder->collector) ||
                            visits != door_visits(recording->door);
}

static void record(Recording *recording) {
    Recorder *recorder = &recording->recorder;
    uint64_t end = recorder->options->duration ? recorder->options->duration : UINT64_MAX;
    recording->others_run = true;
    while (!collector_is_stuck(recorder->collector)) {
        // Before the command is reaped, so that its last signal is still known to be its own.
        if (pass_signals_on(recording))
            recorder_note_signal(recorder);
        bool ended = command_has_ended(recording);
        make_round(recording, ended);
        if (!recording->others_run || collector_totals(recorder->collector)->time >= end ||
            (ended && !recorder_keeps_waiting(recorder)))
            return;
        recorder_rest(recorder, ended || !command_has_ended(recording) ? end : 0);
    }
}

static void close_door(Recording *recording) {
    if (recording->door)
        door_close(recording->door);
    recording->door = NULL;
}

static bool gives_up_symbols(void *context) {
    Recording *recording = context;
    return pass_signals_on(recording) && recording->launch.ended;
}

static bool finish_tape(Recording *recording, Error *error) {
    feed_close(recording->feed);
    recording->feed = NULL;
    collector_stop(recording->recorder.collector);
    close_door(recording);
    recorder_close_arena(&recording->recorder);
    return recorder_finish(&recording->recorder, gives_up_symbols, recording, error);
}

// The collector uses the arena until it is closed.
static void call_off(Recording *recording) {
    Recorder *recorder = &recording->recorder;
    feed_close(recording->feed);
    recording->feed = NULL;
    close_door(recording);
    collector_close(recorder->collector, NULL, &(Error){{0}});
    recorder->collector = NULL;
    recorder_close_arena(recorder);
}

static void await_command(Recording *recording) {
    while (!command_has_ended(recording)) {
        pass_signals_on(recording);
        usleep(WAITING_SLEEP);
    }
}

static RecordOutcome outlast_failure(Recording *recording, const char *cause, Error *error) {
    recording->recorder.observer->say(cause);
    if (!command_has_ended(recording))
        recording->recorder.observer->say("recording has stopped. The command runs on.");
    await_command(recording);
    error_set(error, "the tape is incomplete. The command's exit status was %d.",
              recording->launch.status);
    return RECORD_FAILED;
}

static RecordOutcome follow(Recording *recording, Error *error) {
    bool sound = commit(recording, error);
    if (sound) {
        collector_expect(recording->recorder.collector, (uint32_t)recording->launch.pid,
                         recording->recorder.options->command[0]);
        record(recording);
        sound = finish_tape(recording, error);
    } else {
        call_off(recording);
    }
    if (!sound)
        return outlast_failure(recording, error->message, error);
    await_command(recording);
    return RECORD_DONE;
}

static RecordOutcome outlast_exhaustion(Recording *recording, Error *error) {
    fill_standard_descriptors();
    launch_let_go_of_descriptors();
    signals_take_over();
    witness_start("");
    job_open(&recording->job);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    return outlast_failure(recording, "out of memory.", error);
}

static RecordOutcome launch_and_follow(Recording *recording, Error *error) {
    RecordOutcome outcome = start(recording, error);
    return outcome == RECORD_DONE ? follow(recording, error) : outcome;
}

static bool start_attaching(Recording *recording, Error *error) {
    const RecordOptions *options = recording->recorder.options;
    Target first;
    if (!find_door_and_agent(recording, error) || !attacher_check(options, &first, error) ||
        !output_open(&recording->recorder.output, options, first.name, (uint32_t)first.pid, error))
        return false;
    signals_take_over();
    witness_start(door_path(recording->door));
    raise_descriptor_limit();
    if (options->name_count > 0 || collector_needs_agents(options))
        recording->attacher = attacher_open(options, recording->recorder.observer, recording->door,
                                            recording->agent.path);
    if (!open_collector(recording, error))
        return false;
    signals_listen();
    return true;
}

// The duration counts from when all processes have joined. Until then, a refusal leaves no tape.
static bool record_attached(Recording *recording, Error *error) {
    const RecordOptions *options = recording->recorder.options;
    Collector *collector = recording->recorder.collector;
    uint64_t end = UINT64_MAX;
    bool joined = false;
    recording->others_run = true;
    while (!collector_is_stuck(collector)) {
        bool interrupted = signals_pass_on(0);
        Attacher *attacher = recording->attacher;
        if (attacher && !attacher_advance(attacher, collector, error))
            return false;
        if (!joined && !(attacher && attacher_is_busy(attacher))) {
            joined = true;
            end = options->duration ? collector_totals(collector)->time + options->duration : end;
            if (!commit(recording, error))
                return false;
        }
        bool may_end = joined && options->name_count == 0;
        make_round(recording, may_end);
        const RecordTotals *totals = collector_totals(collector);
        if (interrupted || !recording->others_run || totals->time >= end ||
            (may_end && !options->follow_children && !collector_has_processes(collector)))
            break;
        recorder_rest(&recording->recorder, joined ? end : totals->time + ATTACHING_SLEEP);
    }
    return commit(recording, error);
}

// A thread that has been borrowed is given back first.
static void stop_attaching(Recording *recording) {
    attacher_cancel(recording->attacher);
    while (recording->recorder.collector && attacher_is_busy(recording->attacher)) {
        attacher_advance(recording->attacher, recording->recorder.collector, &(Error){{0}});
        recorder_round(&recording->recorder);
        arena_sleep(recording->recorder.arena, ATTACHING_SLEEP);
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
    Recording recording = {.recorder = {.options = options, .observer = observer},
                           .launch = {.channel = -1, .ended = true},
                           .job = {.terminal = -1}};
    RecordOutcome outcome;
    if (exhaustion_resume(options->command, &recording.launch)) {
        outcome = outlast_exhaustion(&recording, error);
    } else {
        exhaustion_guard(&recording.launch, &recording.recorder.output);
        outcome = options->command ? launch_and_follow(&recording, error)
                                   : attach_and_follow(&recording, error);
    }
    feed_close(recording.feed);
    close_door(&recording);
    exhaustion_release();
    recorder_free(&recording.recorder);
    launch_wait(&recording.launch, true);
    agent_file_release(&recording.agent, recording.others_run);
    job_close(&recording.job);
    witness_dismiss();
    *status = recording.launch.status;
    return outcome;
}
