// The way from chunks to a file: a short queue, and a thread that compresses and writes.
// After a failed write it discards all that follows. Every function but close is thread-safe.
#pragma once

#include "base/error.h"
#include "tape/chunk.h"

typedef struct TapeSink TapeSink;

// Takes over `descriptor`, even on failure, and writes the file header before it returns.
// With -1 there is no file.
TapeSink *tape_sink_open(int descriptor, const char *path, uint64_t started, Error *error);
// Takes over the chunk, which may be NULL. Waits while the queue is full.
void tape_sink_put(TapeSink *sink, Chunk *chunk);
// Returns once all that was put so far has been written and kept.
void tape_sink_drain(TapeSink *sink);

// Sees each chunk, and its bytes as they stand in a file, on the sink's thread. Even after a
// failure.
typedef void TapeKeeper(void *context, const Chunk *chunk, const Buffer *packed);
// Call it before the first chunk.
void tape_sink_set_keeper(TapeSink *sink, TapeKeeper *keep, void *context);

uint64_t tape_sink_size(const TapeSink *sink);
bool tape_sink_failed(const TapeSink *sink);
// Writes what is queued, closes the file and frees the sink. Returns false if any write failed.
bool tape_sink_close(TapeSink *sink, Error *error);
