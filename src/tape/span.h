// Something that a thread did or waited for. Unlike a block it is written once, when it is over.
//
//     table     a span is            size          detail                    kind     object
//     cpu       a sample             nanoseconds
//     blocked   a wait               nanoseconds   on the CPU before it, ns  reason   lock
//     io        a call               bytes         the error's number, or 0  call     file
//     disk      a request            bytes         the error's number, or 0  call     device
//     trace     a tracepoint's hit   1                                       event
#pragma once

#include "base/compiler.h"
#include "tape/event.h"

#include <stdbool.h>

// The reason of a thread that could have run on.
#define TAPE_PREEMPTED "preempted"

typedef struct {
    uint64_t end;    // microseconds since recording began
    uint64_t length; // nanoseconds; 0 for a sample or a hit
    uint64_t size, detail;
    uint32_t stack;
    uint32_t thread; // a lane, whose labels say what kind of span this is
} TapeSpan;

static inline uint64_t tape_span_start(const TapeSpan *span) {
    return span->end - MIN_OF(span->length / 1000, span->end);
}

static inline bool tape_table_has_spans(TapeTable table) {
    return table >= TAPE_BLOCK_TABLES;
}

static inline bool tape_table_measures_time(TapeTable table) {
    return table == TAPE_CPU || table == TAPE_BLOCKED;
}
