// The io table: turns the agents' file and socket calls into spans. See wire/io.h.
#pragma once

#include "record/state.h"
#include "wire/io.h"

// These four do nothing without --io.
void io_open(Collector *collector);
// Call it after each round.
void io_follow(Collector *collector);
// Call it once, after the last round.
void io_stop(Collector *collector);
void io_free(struct Io *io);

// These return false if the message makes no sense.
bool io_define(Collector *collector, const WireObject *object, const char *text);
bool io_add_call(Collector *collector, const Reader *reader, const WireCall *call,
                 const WireAddress *peer, uint64_t stamp);
bool io_answer(Collector *collector, const Reader *reader, const WireQuestion *question);
