// What a recording is made of on every system, and the steps that are the same on all.
#pragma once

#include "record/collector.h"
#include "record/control.h"

// Set the first two members, then open the output.
typedef struct {
    const RecordOptions *options;
    const RecordObserver *observer;
    Output output;
    Arena *arena;
    Control *control;
    Collector *collector;

    uint64_t sleep;
    uint64_t command_end, last_signal; // 0 until then
    bool said_lingering;
} Recorder;

bool recorder_open(Recorder *recorder, Error *error);
// Tells the observer, who may then start threads.
bool recorder_announce(Recorder *recorder, Error *error);
// Puts the output in place, once there is something to record.
bool recorder_commit(Recorder *recorder, Error *error);

// Makes a round, and answers the requests that came before it.
void recorder_round(Recorder *recorder);
// Shows the totals, and sleeps between rounds, until the time `end` at most.
void recorder_rest(Recorder *recorder, uint64_t end);

// The user has asked the command to end.
void recorder_note_signal(Recorder *recorder);
// The command has ended, and others have not. Returns whether to wait for them.
bool recorder_keeps_waiting(Recorder *recorder);

// After collector_stop, or a failure. Agents and askers are let go.
void recorder_close_arena(Recorder *recorder);
// Then waits for the symbols unless `gives_up` says otherwise, and finishes the tape.
bool recorder_finish(Recorder *recorder, bool (*gives_up)(void *context), void *context,
                     Error *error);
// Leaves no file unless the output was committed.
void recorder_free(Recorder *recorder);
