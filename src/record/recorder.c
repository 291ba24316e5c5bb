#include "record/recorder.h"

#include "record/requests.h"

// In microseconds.
enum {
    SHORTEST_SLEEP = 2000,
    LONGEST_SLEEP = 16000,
    LINGER_NOTICE = 500000, // after the command's end, before saying that others still run
    SIGNAL_MEMORY = 5000000 // a command that ends this soon after a signal was ended by it
};

bool recorder_open(Recorder *recorder, Error *error) {
    os_file_claim(recorder->output.descriptor);
    recorder->arena = arena_create(error);
    recorder->control = recorder->arena ? control_open(error) : NULL;
    recorder->collector = recorder->control
                              ? collector_open(recorder->arena, recorder->options,
                                               &recorder->output, recorder->observer, error)
                              : NULL;
    return recorder->collector != NULL;
}

bool recorder_announce(Recorder *recorder, Error *error) {
    ControlLink link = control_own_link(recorder->control);
    return recorder->observer->opened(&link, error);
}

// `heaptape top` tells a growing tape from a cut one by its claim, which a replacement loses.
bool recorder_commit(Recorder *recorder, Error *error) {
    if (!output_commit(&recorder->output, error))
        return false;
    os_file_claim(recorder->output.descriptor);
    return true;
}

void recorder_round(Recorder *recorder) {
    control_listen(recorder->control);
    bool busy = collector_round(recorder->collector);
    control_answer(recorder->control, requests_serve, recorder->collector);
    recorder->sleep =
        busy ? SHORTEST_SLEEP : MIN_OF(2 * recorder->sleep + SHORTEST_SLEEP, LONGEST_SLEEP);
}

void recorder_rest(Recorder *recorder, uint64_t end) {
    const RecordTotals *totals = collector_totals(recorder->collector);
    recorder->observer->recording(recorder->options, totals);
    if (totals->time < end)
        arena_sleep(recorder->arena, (uint32_t)MIN_OF(recorder->sleep, end - totals->time));
}

void recorder_note_signal(Recorder *recorder) {
    recorder->last_signal = collector_totals(recorder->collector)->time + 1;
}

bool recorder_keeps_waiting(Recorder *recorder) {
    uint64_t time = collector_totals(recorder->collector)->time;
    if (!recorder->options->follow_children)
        return false;
    if (recorder->command_end == 0)
        recorder->command_end = time;
    if (time < recorder->command_end + LINGER_NOTICE)
        return true;
    if (recorder->last_signal != 0 &&
        recorder->last_signal + SIGNAL_MEMORY > recorder->command_end) {
        recorder->observer->say("recording stops. Processes that the command started still run.");
        return false;
    }
    if (!recorder->said_lingering)
        recorder->observer->say("the command has exited, but processes that it started still run. "
                                "Recording goes on until they end; Ctrl-C stops it.");
    recorder->said_lingering = true;
    return true;
}

void recorder_close_arena(Recorder *recorder) {
    if (recorder->control)
        control_close(recorder->control);
    if (recorder->arena)
        arena_close(recorder->arena);
    recorder->control = NULL;
    recorder->arena = NULL;
}

bool recorder_finish(Recorder *recorder, bool (*gives_up)(void *context), void *context,
                     Error *error) {
    const RecordObserver *observer = recorder->observer;
    for (uint64_t done, all; !collector_await_symbols(recorder->collector, &done, &all);) {
        observer->symbolizing(done, all);
        if (gives_up(context)) {
            observer->say("some frames have no symbols yet. 'heaptape symbolize' adds them.");
            break;
        }
    }
    RecordTotals totals = *collector_totals(recorder->collector);
    bool sound = collector_close(recorder->collector, observer, error);
    recorder->collector = NULL;
    observer->closed();
    totals.in_file = output_size(&recorder->output, &totals.tape_bytes);
    if (sound)
        observer->finished(recorder->options, recorder->output.path, &totals);
    return sound;
}

void recorder_free(Recorder *recorder) {
    if (recorder->collector)
        collector_close(recorder->collector, NULL, &(Error){{0}});
    recorder_close_arena(recorder);
    recorder->observer->closed();
    output_discard(&recorder->output);
    free(recorder->output.path);
}
