// Writes and reads chunks of spans. All numbers are varints. The chunk's `from` is the earliest
// start, and its `to` the latest end.
//
//     part 0   | table | count |
//     part 1   | zigzag(end - the previous end, or 0) |       one for each span, as in all below
//     part 2   | lane |
//     part 3   | stack |
//     part 4   | length |
//     part 5   | size |                                       empty for waits, whose length it is
//     part 6   | detail |
#pragma once

#include "tape/catalog.h"
#include "tape/chunk.h"
#include "tape/span.h"

enum {
    SPANS_PER_CHUNK = 1 << 16
};

// Zero is ready for use.
typedef struct {
    Chunk *chunk;
    size_t count;
    uint64_t previous_end;
} SpanEncoder;

typedef ARRAY_OF(TapeSpan) TapeSpans;

void span_encode(SpanEncoder *encoder, TapeTable table, const TapeSpan *span);
// Gives away what was encoded since the last call, or returns NULL for nothing.
Chunk *span_encoder_take(SpanEncoder *encoder, TapeTable table);

// Needs only part 0. The table may be one that this version does not know.
bool span_chunk_head(const Chunk *chunk, uint64_t *table, uint64_t *count);
// Replaces the contents of `spans`. Returns false if the chunk is malformed.
bool span_chunk_decode(const Chunk *chunk, const TapeCatalog *catalog, TapeSpans *spans);
