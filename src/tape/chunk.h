// The container format: a file header, then chunks, each of which can be checked alone.
// All integers are little-endian. docs/tape-format.md describes the whole file.
//
//     file header   | magic 8 | version 4 | reserved 4 | started 8 | reserved 4 | CRC-32 4 |
//     chunk header  | kind 4 | payload size 4 | from 8 | to 8 | payload CRC-32 4 | CRC-32 4 |
//     payload       | part | part | ...
//     part          | size varint | stored size varint | zstd frame, or the bytes if sizes agree |
#pragma once

#include "base/buffer.h"
#include "tape/event.h"

enum {
    TAPE_VERSION = 1,
    TAPE_HEADER_SIZE = 32,
    CHUNK_HEADER_SIZE = 32,
    CHUNK_MAX_PARTS = 16,
    CHUNK_MAX_SIZE = 256 << 20 // of a payload, stored or unpacked
};

typedef enum {
    CHUNK_CATALOG = 1,
    CHUNK_EVENTS = 2,
    CHUNK_SYMBOLS = 3,
    CHUNK_END = 4,
    CHUNK_VM_EVENTS = 5,
    CHUNK_SPANS = 6
} ChunkKind;

static inline ChunkKind chunk_kind_of(TapeTable table) {
    return table == TAPE_HEAP ? CHUNK_EVENTS : CHUNK_VM_EVENTS;
}

// TAPE_TABLES for a chunk that holds no events.
static inline TapeTable chunk_table_of(uint32_t kind) {
    return kind == CHUNK_EVENTS ? TAPE_HEAP : kind == CHUNK_VM_EVENTS ? TAPE_VM : TAPE_TABLES;
}

typedef struct {
    uint32_t kind;
    uint32_t payload_size;
    uint64_t from, to; // the times that the chunk covers
    uint32_t payload_checksum;
} ChunkHeader;

// Like values compress best apart from others, so a chunk has several parts. Unused ones are empty.
typedef struct {
    uint32_t kind;
    uint64_t from, to;
    bool lasting; // events of any later time may need it; not stored
    Buffer parts[CHUNK_MAX_PARTS];
} Chunk;

typedef enum {
    TAPE_HEADER_SOUND,
    TAPE_HEADER_FOREIGN,
    TAPE_HEADER_NEWER,
    TAPE_HEADER_DAMAGED
} TapeHeaderState;

void tape_header_encode(uint8_t bytes[TAPE_HEADER_SIZE], uint64_t started);
// `size` is how many bytes the file had, up to TAPE_HEADER_SIZE.
TapeHeaderState tape_header_decode(const uint8_t *bytes, size_t size, uint32_t *version,
                                   uint64_t *started);

Chunk *chunk_new(ChunkKind kind, uint64_t from, uint64_t to);
void chunk_free(Chunk *chunk);

static inline Cursor chunk_part(const Chunk *chunk, size_t part) {
    return cursor_over(chunk->parts[part].bytes, chunk->parts[part].size);
}

typedef struct {
    unsigned chunks_left, percent;
} ChunkHaste;

// Compression state, for one thread. Zero is ready for use.
typedef struct {
    struct ZSTD_CCtx_s *packer;
    struct ZSTD_DCtx_s *unpacker;
    Buffer scratch;
    ChunkHaste haste[CHUNK_MAX_PARTS];
} ChunkCodec;

// Replaces the contents of `out` with the chunk as it stands in a file.
void chunk_pack(ChunkCodec *codec, const Chunk *chunk, Buffer *out);
// Both return false for bytes that are damaged. `chunk` keeps its buffers from one use to the next.
bool chunk_header_decode(const uint8_t bytes[CHUNK_HEADER_SIZE], ChunkHeader *header);
bool chunk_unpack(ChunkCodec *codec, const ChunkHeader *header, const uint8_t *payload,
                  Chunk *chunk);

// The same in steps, for a reader that wants only the first parts.
bool chunk_payload_is_sound(const ChunkHeader *header, const uint8_t *payload);
// How many bytes of the payload its first `count` parts take.
size_t chunk_size_of_parts(Cursor payload, size_t count);
// How many bytes its parts say that they take when unpacked.
uint64_t chunk_claimed_size(Cursor payload);
// `payload` may end after any part. Those before `first` stay empty.
bool chunk_unpack_parts(ChunkCodec *codec, const ChunkHeader *header, Cursor payload, size_t first,
                        Chunk *chunk);

void chunk_codec_free(ChunkCodec *codec);
