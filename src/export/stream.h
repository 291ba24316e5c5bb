// Buffered, and perhaps compressed, writing to a descriptor. After a failed write it discards all
// that follows, so a writer need not check each step.
#pragma once

#include "base/buffer.h"

#include <string.h>

enum {
    STREAM_FLUSH_SIZE = 256 << 10
};

typedef enum {
    STREAM_PLAIN,
    STREAM_GZIP,
    STREAM_ZSTD
} StreamPacking;

typedef struct {
    int descriptor;
    Buffer *memory; // if set, takes the bytes in place of the descriptor
    int failure;    // errno of the first failed write
    StreamPacking packing;
    void *packer;
    Buffer pending;
} Stream;

// Borrows the descriptor.
void stream_open(Stream *stream, int descriptor, StreamPacking packing);
// Writes what is left. Returns false, with errno set, if any write failed.
bool stream_close(Stream *stream);

void stream_flush(Stream *stream);
void stream_format(Stream *stream, const char *format, ...) PRINTF_LIKE(2, 3);

static inline void stream_bytes(Stream *stream, const void *bytes, size_t size) {
    buffer_put(&stream->pending, bytes, size);
    if (stream->pending.size >= STREAM_FLUSH_SIZE)
        stream_flush(stream);
}

static inline void stream_text(Stream *stream, const char *text) {
    stream_bytes(stream, text, strlen(text));
}
