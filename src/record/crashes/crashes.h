// With --dump-on-crash: dumps each process that reports a crash, and notes the crash on the tape.
// Each dump has a thread of its own, so the rounds go on for the other processes.
#pragma once

#include "record/state.h"
#include "wire/crash.h"

// Does nothing without the option. Fails if the folder takes no files.
bool crashes_open(Collector *collector, const Output *output, const RecordObserver *observer,
                  Error *error);
// `name` is the cause's, or empty. Returns false if the message makes no sense.
bool crashes_begin(Collector *collector, Reader *reader, const WireCrash *crash, const char *name);
// Call it after each round. With `wait`, it finishes all dumps.
void crashes_follow(Collector *collector, bool wait);
void crashes_free(Collector *collector);
