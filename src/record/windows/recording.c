#include "record/recording.h"

#include "os/windows/security.h"
#include "record/windows/guests.h"
#include "record/windows/inject.h"
#include "record/windows/launch.h"
#include "record/windows/lookout.h"
#include "record/windows/sampling/sampling.h"

#include <stdatomic.h>
#include <stdio.h>

enum {
    ATTACHING_SLEEP = 1000, // microseconds
    CLOSING_TIME = 4500     // milliseconds; Windows grants five seconds
};

typedef struct {
    Recorder recorder;
    Guests guests;
    Lookout lookout;
    Sampling *sampling;
    PROCESS_INFORMATION command;
} Recording;

static _Atomic bool interrupted, closing;

// A launched command shares the console, and so hears of these itself. The process ends as soon as
// this returns from the closing of the console.
static BOOL WINAPI on_console_event(DWORD event) {
    interrupted = true;
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) {
        closing = true;
        Sleep(CLOSING_TIME);
    }
    return TRUE;
}

static bool take_interruption(void) {
    return atomic_exchange(&interrupted, false) || closing;
}

static bool open_recorder(Recording *recording, const char *name, uint32_t pid, Error *error) {
    Recorder *recorder = &recording->recorder;
    if (!output_open(&recorder->output, recorder->options, name, pid, error) ||
        !recorder_open(recorder, error) || !recorder_announce(recorder, error) ||
        !sampling_start(&recording->sampling, recorder->collector, error))
        return false;
    collector_on_spawn(recorder->collector, guests_invite_child, &recording->guests);
    SetConsoleCtrlHandler(on_console_event, TRUE);
    return true;
}

static bool gives_up_symbols(void *context) {
    (void)context;
    return take_interruption();
}

static bool finish_tape(Recording *recording, Error *error) {
    Recorder *recorder = &recording->recorder;
    sampling_stop(&recording->sampling);
    collector_stop(recorder->collector);
    recorder_close_arena(recorder);
    return recorder_finish(recorder, gives_up_symbols, NULL, error);
}

// Makes a round. Returns false if that was the last one that any process had a part in.
static bool make_round(Recording *recording, bool may_end) {
    bool unused = may_end && !guests_are_running(&recording->guests);
    recorder_round(&recording->recorder);
    sampling_follow(recording->sampling);
    return !unused || guests_are_running(&recording->guests) ||
           collector_has_processes(recording->recorder.collector);
}

static void record(Recording *recording) {
    Recorder *recorder = &recording->recorder;
    uint64_t end = recorder->options->duration ? recorder->options->duration : UINT64_MAX;
    while (!collector_is_stuck(recorder->collector)) {
        if (take_interruption())
            recorder_note_signal(recorder);
        guests_advance(&recording->guests, &(Error){{0}});
        bool ended = WaitForSingleObject(recording->command.hProcess, 0) == WAIT_OBJECT_0;
        if (!make_round(recording, ended) || collector_totals(recorder->collector)->time >= end ||
            closing || (ended && !recorder_keeps_waiting(recorder)))
            return;
        recorder_rest(recorder, end);
    }
}

static bool start(Recording *recording, Error *error) {
    Recorder *recorder = &recording->recorder;
    const char *program = recorder->options->command[0];
    uint32_t pid = recording->command.dwProcessId;
    if (!open_recorder(recording, program, pid, error) ||
        !guests_invite(&recording->guests, pid, GUEST_STARTING, error) ||
        !recorder_commit(recorder, error))
        return false;
    collector_expect(recorder->collector, pid, program);
    // The command's readers must see the end of its output when it ends.
    fclose(stdin);
    fclose(stdout);
    ResumeThread(recording->command.hThread);
    return true;
}

static RecordOutcome launch_and_follow(Recording *recording, int *status, Error *error) {
    Recorder *recorder = &recording->recorder;
    RecordOutcome outcome = launch_create(recorder->options, &recording->command, error);
    if (outcome != RECORD_DONE)
        return outcome;
    HANDLE command = recording->command.hProcess;
    if (!start(recording, error)) {
        TerminateProcess(command, 1); // it has not run
        return RECORD_FAILED;
    }
    record(recording);
    bool sound = finish_tape(recording, error);
    if (!sound) {
        recorder->observer->say(error->message);
        if (WaitForSingleObject(command, 0) != WAIT_OBJECT_0)
            recorder->observer->say("recording has stopped. The command runs on.");
    }
    DWORD code = 0;
    WaitForSingleObject(command, INFINITE);
    GetExitCodeProcess(command, &code);
    *status = (int)code;
    if (!sound)
        error_set(error, "the tape is incomplete. The command's exit status was %lu.", code);
    return sound ? RECORD_DONE : RECORD_FAILED;
}

static void invite_found(Recording *recording) {
    for (size_t index = 0; index < recording->lookout.found.count; index++) {
        Error error;
        if (!guests_invite(&recording->guests, recording->lookout.found.items[index], GUEST_FOUND,
                           &error))
            collector_warn(recording->recorder.collector, error.message);
    }
}

static bool start_by_name(Recording *recording, Error *error) {
    const RecordOptions *options = recording->recorder.options;
    Lookout *lookout = &recording->lookout;
    lookout_look(lookout);
    if (!open_recorder(recording, options->names[0],
                       lookout->found.count ? lookout->found.items[0] : GetCurrentProcessId(),
                       error))
        return false;
    for (size_t index = 0; index < options->name_count; index++) {
        char *news = memory_format("watching for %s. New processes are attached to once they are "
                                   "seen, and their first blocks have no stack.",
                                   options->names[index]);
        recording->recorder.observer->say(news);
        free(news);
    }
    invite_found(recording);
    return true;
}

// No process is touched unless all can be opened.
static bool start_by_id(Recording *recording, Error *error) {
    const RecordOptions *options = recording->recorder.options;
    Target first = {0};
    for (size_t index = 0; index < options->pid_count; index++) {
        Target target;
        bool opened = target_open(&target, options->pids[index], error);
        target_close(&target);
        if (!opened)
            return false;
        first = index == 0 ? target : first;
    }
    bool sound = open_recorder(recording, first.name, first.pid, error);
    for (size_t index = 0; sound && index < options->pid_count; index++)
        sound = guests_invite(&recording->guests, options->pids[index], GUEST_CHOSEN, error);
    return sound;
}

// The duration counts from when all processes have joined. Until then, a refusal leaves no tape.
static bool record_attached(Recording *recording, Error *error) {
    Recorder *recorder = &recording->recorder;
    const RecordOptions *options = recorder->options;
    uint64_t end = UINT64_MAX;
    for (bool joined = false; !collector_is_stuck(recorder->collector);) {
        bool ends = take_interruption();
        if (options->name_count > 0) {
            lookout_look(&recording->lookout);
            invite_found(recording);
        }
        if (!guests_advance(&recording->guests, error))
            return false;
        if (!joined && !guests_are_joining(&recording->guests)) {
            joined = true;
            end = options->duration
                      ? collector_totals(recorder->collector)->time + options->duration
                      : end;
            if (!recorder_commit(recorder, error))
                return false;
        }
        ends |= !make_round(recording, joined && options->name_count == 0);
        uint64_t time = collector_totals(recorder->collector)->time;
        if (ends || time >= end)
            break;
        recorder_rest(recorder, joined ? end : time + ATTACHING_SLEEP);
    }
    if (guests_are_joining(&recording->guests))
        collector_warn(recorder->collector, "Recording ended in the middle of an attach, so some "
                                            "of that process's blocks are missing.");
    return recorder_commit(recorder, error);
}

static RecordOutcome attach_and_follow(Recording *recording, Error *error) {
    security_use_debug_privilege();
    bool sound = (recording->recorder.options->name_count > 0 ? start_by_name
                                                              : start_by_id)(recording, error) &&
                 record_attached(recording, error) && finish_tape(recording, error);
    return sound ? RECORD_DONE : RECORD_FAILED;
}

static bool check_options(const RecordOptions *options, Error *error) {
    return options->tracepoint_count == 0 ||
           error_set(error,
                     "--tracepoint names an event of the Linux kernel, and Windows has none. "
                     "Use --cpu, --blocked or --io.");
}

RecordOutcome recording_run(const RecordOptions *options, const RecordObserver *observer,
                            int *status, Error *error) {
    Recording recording = {.recorder = {.options = options, .observer = observer},
                           .lookout = {.options = options}};
    recording.guests.recorder = &recording.recorder;
    *status = 0;
    RecordOutcome outcome = !check_options(options, error) || !inject_check_files(error)
                                ? RECORD_FAILED
                            : options->command ? launch_and_follow(&recording, status, error)
                                               : attach_and_follow(&recording, error);
    sampling_stop(&recording.sampling);
    recorder_free(&recording.recorder);
    guests_free(&recording.guests);
    lookout_free(&recording.lookout);
    return outcome;
}
