// Finds the place in a tape that a user means: a time since recording began, `start`, `end`,
// `peak`, or a mark. A label alone is its first use, and `mark:LABEL#N` its Nth.
#pragma once

#include "tape/reader.h"

// [from, to)
typedef struct {
    TapePosition from, to;
} Window;

// Whether all of a chunk is inside.
static inline bool moment_window_holds(const Window *window, const TapeOutline *outline) {
    return outline->first_event >= window->from.event &&
           tape_outline_end(outline) <= window->to.event;
}

// A time comes before all events of that microsecond, and `peak` just after the one that makes it.
// In a table of spans, a position has only its time.
bool moment_find(Tape *tape, const char *text, TapePosition *position, Error *error);

// Either moment may be NULL, for the tape's own start or end.
bool moment_find_window(Tape *tape, const char *from, const char *to, Window *window, Error *error);
