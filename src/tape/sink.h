// The way from chunks to a file: a short queue, and a thread that compresses and writes.
// After a failed write it discards all that follows. Every function but close is thread-safe.
#pragma once

#include "base/error.h"
#include "tape/chunk.h"

typedef struct TapeSink TapeSink;

// Takes over `descriptor`, even on failure, and writes the file header before it returns.
TapeSink *tape_sink_open(int descriptor, const char *path, uint64_t started, Error *error);
// Takes over the chunk, which may be NULL. Waits while the queue is full.
void tape_sink_put(TapeSink *sink, Chunk *chunk);
uint64_t tape_sink_size(const TapeSink *sink);
bool tape_sink_failed(const TapeSink *sink);
// Writes what is queued, closes the file and frees the sink. Returns false if any write failed.
bool tape_sink_close(TapeSink *sink, Error *error);
