// Selects and sums the spans of a table. Each is judged alone, so one pass does all.
#pragma once

#include "query/tally.h"

// A selected span.
typedef struct {
    const TapeSpan *span;
    uint64_t number; // among all of the table
    QueryType type;  // it is "allocated" at its start, and "freed" at its end
} QuerySpan;

// `end` is the time at which the tape ends. Sets the type in any case.
bool spans_selects(const Selection *selection, uint64_t end, const TapeSpan *span, QueryType *type);

typedef void SpanVisitor(void *context, const QuerySpan *span);

// Returns false if the tape has turned out damaged, and now ends earlier.
bool spans_walk(Tape *tape, const Selection *selection, const Progress *progress,
                SpanVisitor *visit, void *context);

// The timeline gets the spans' size in each second, and its peak is the highest step. Returns false
// as spans_walk does.
bool spans_tally(Tally *tally, Tape *tape, const Query *query, const Selection *selection);

// Spreads a span evenly over its time, and adds its size in each second to the steps of `line` that
// it touches. Step N is `rates[N * stride]`.
void spans_spread(const Timeline *line, TapeTable table, const TapeSpan *span, double *rates,
                  size_t stride);
// The step of a time, or the nearest.
size_t spans_step(const Timeline *line, uint64_t time);
