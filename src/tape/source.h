// The way from a file to chunks: the counterpart of sink.h.
#pragma once

#include "base/error.h"
#include "tape/chunk.h"

typedef struct {
    int descriptor;
    uint64_t size; // when it was opened; a growing tape is read only this far
    uint64_t started;
    Buffer payload; // of the last chunk read, as it is stored
    ChunkCodec codec;
} TapeSource;

typedef enum {
    SOURCE_SOUND,
    SOURCE_CUT, // the file ends here, or inside this chunk
    SOURCE_DAMAGED
} SourceState;

// Checks the file header, and the size that the catalog claims. The first chunk is at
// TAPE_HEADER_SIZE.
bool tape_source_open(TapeSource *source, const char *path, Error *error);
// The same for an open file. Takes over the descriptor, even on failure.
bool tape_source_adopt(TapeSource *source, int descriptor, uint64_t size, const char *path,
                       Error *error);
void tape_source_close(TapeSource *source);

SourceState tape_source_header(const TapeSource *source, uint64_t offset, ChunkHeader *header);
// Reads the chunk whose header is at `offset`. Returns false if it is damaged.
bool tape_source_chunk(TapeSource *source, uint64_t offset, const ChunkHeader *header,
                       Chunk *chunk);
// Only reads its payload, and checks that.
bool tape_source_payload(TapeSource *source, uint64_t offset, const ChunkHeader *header);

static inline uint64_t tape_source_next(uint64_t offset, const ChunkHeader *header) {
    return offset + CHUNK_HEADER_SIZE + header->payload_size;
}
