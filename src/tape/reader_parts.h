// What reader.c offers to the other files behind reader.h.
#pragma once

#include "tape/event_decoder.h"
#include "tape/reader.h"

// Several threads may call it at once, each with its own decoder. Returns false for damage.
bool tape_decode(const Tape *tape, EventDecoder *decoder, size_t index, TapeDetail detail,
                 TapeBatch *batch);
// Ends the tape before a chunk that could not be decoded. No other thread may be using it.
void tape_end_at_damage(Tape *tape, size_t index);
