// The way to the tape for samples, waits and calls, whatever their source. For the main thread.
#pragma once

#include "record/state.h"

// What spans have in common: see tape/span.h. Zero is none.
typedef struct {
    TapeTable table;
    uint32_t thread;             // on the tape
    uint32_t kind, object, peer; // from spans_name
    uint32_t waker, waker_stack; // as in TapeLabels
    uint32_t tag;                // from annotations_name
} SpanLane;

// Returns the tape's thread, for a source other than the thread's agent. The process may have
// ended.
uint32_t spans_thread(Collector *collector, const Process *process, uint32_t tid, const char *name);
// The same for a new thread that its agent announces.
uint32_t spans_claim_thread(Collector *collector, const Process *process, uint32_t tid,
                            const char *name);

// Numbers a label. Gives 0 for NULL, for the empty text, and for new ones after a million.
uint32_t spans_name(Collector *collector, const char *text);
// Costs seven lookups, so a busy source may keep the last result.
uint32_t spans_lane(Collector *collector, SpanLane lane);

// An end after the collector's time is moved back to that.
void spans_add(Collector *collector, TapeTable table, TapeSpan span);
void spans_free(Spans *spans);
