// The way past tape_writer_allocate and tape_writer_free to the encoder, for a hot loop.
#pragma once

#include "tape/event_encoding.h"
#include "tape/writer.h"

typedef struct {
    TapeWriter *writer;
    EventEncoder *encoder;
} TapeEvents;

// Lasts as long as the writer.
TapeEvents tape_writer_events(TapeWriter *writer, TapeTable table);
void tape_events_make_room(TapeEvents events);

// Call it before each event.
static ALWAYS_INLINE EventEncoder *tape_events_with_room(TapeEvents events) {
    if (UNLIKELY(events.encoder->count == events.encoder->pause))
        tape_events_make_room(events);
    return events.encoder;
}
