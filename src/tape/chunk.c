#include "tape/chunk.h"

#include "base/memory.h"

#include <libdeflate.h>
#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY // for the number of one parameter
#include <zstd.h>

enum {
    COMPRESSION_LEVEL = 3,
    EVENT_COMPRESSION_LEVEL = 1, // level 3 saves 3% of their size, in two to three times the time
    LEAST_WORTH_COMPRESSING = 64,
    LEAST_WORTH_HASTE = 16 << 10,
    HASTY_STEP = 1000, // bytes between searches for a match
    HASTY_CHUNKS = 15,
    RANDOM_PERCENT = 40, // of its size, or more, is left of a column that may be random
    HASTY_LOSS = 5,      // more percent that haste may leave
    CHECKED_SIZE = 28    // of either header
};

// As in PNG, the odd bytes show a transfer that treated the file as text.
static const uint8_t magic[8] = {0x89, 'T', 'A', 'P', 'E', '\r', '\n', 0x1a};

static void store(uint8_t *bytes, uint64_t value, size_t size) {
    for (size_t index = 0; index < size; index++)
        bytes[index] = (uint8_t)(value >> (8 * index));
}

static uint64_t load(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    for (size_t index = 0; index < size; index++)
        value |= (uint64_t)bytes[index] << (8 * index);
    return value;
}

static uint32_t checksum(const uint8_t *bytes, size_t size) {
    return libdeflate_crc32(0, bytes, size);
}

void tape_header_encode(uint8_t bytes[TAPE_HEADER_SIZE], uint64_t started) {
    memset(bytes, 0, TAPE_HEADER_SIZE);
    memcpy(bytes, magic, sizeof magic);
    store(bytes + 8, TAPE_VERSION, 4);
    store(bytes + 16, started, 8);
    store(bytes + CHECKED_SIZE, checksum(bytes, CHECKED_SIZE), 4);
}

TapeHeaderState tape_header_decode(const uint8_t *bytes, size_t size, uint32_t *version,
                                   uint64_t *started) {
    if (memcmp(bytes, magic, MIN_OF(size, sizeof magic)) != 0)
        return TAPE_HEADER_FOREIGN;
    if (size < TAPE_HEADER_SIZE)
        return TAPE_HEADER_DAMAGED;
    *version = (uint32_t)load(bytes + 8, 4);
    *started = load(bytes + 16, 8);
    if (*version > TAPE_VERSION)
        return TAPE_HEADER_NEWER;
    bool sound = *version > 0 && load(bytes + CHECKED_SIZE, 4) == checksum(bytes, CHECKED_SIZE);
    return sound ? TAPE_HEADER_SOUND : TAPE_HEADER_DAMAGED;
}

Chunk *chunk_new(ChunkKind kind, uint64_t from, uint64_t to) {
    Chunk *chunk = memory_zeroed(1, sizeof *chunk);
    chunk->kind = kind;
    chunk->from = from;
    chunk->to = to;
    return chunk;
}

void chunk_free(Chunk *chunk) {
    for (size_t part = 0; chunk && part < CHUNK_MAX_PARTS; part++)
        buffer_free(&chunk->parts[part]);
    free(chunk);
}

// A hasty packer hardly looks for matches. Returns 0 if it saves nothing.
static size_t compress(ChunkCodec *codec, const Buffer *part, int level, bool hasty) {
    if (part->size >= LEAST_WORTH_COMPRESSING && !codec->packer)
        codec->packer = ZSTD_createCCtx();
    if (part->size < LEAST_WORTH_COMPRESSING || !codec->packer)
        return 0;
    ZSTD_CCtx_reset(codec->packer, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(codec->packer, ZSTD_c_compressionLevel, level);
    if (hasty) {
        ZSTD_CCtx_setParameter(codec->packer, ZSTD_c_targetLength, HASTY_STEP);
        ZSTD_CCtx_setParameter(codec->packer, ZSTD_c_literalCompressionMode, 1);
    }
    size_t room = ZSTD_compressBound(part->size);
    size_t size = ZSTD_compress2(codec->packer, buffer_reserve(&codec->scratch, room), room,
                                 part->bytes, part->size);
    return !ZSTD_isError(size) && size < part->size ? size : 0;
}

// Where a column is close to random, the search for matches takes most of the time and finds next
// to nothing. So the next few chunks go without it, for as long as they come out about as small.
static size_t compress_column(ChunkCodec *codec, const Buffer *part, ChunkHaste *haste) {
    bool hasty = haste->chunks_left > 0;
    size_t size = compress(codec, part, EVENT_COMPRESSION_LEVEL, hasty);
    unsigned percent = size ? (unsigned)(size * 100 / part->size) : 100;
    if (hasty)
        haste->chunks_left = percent <= haste->percent + HASTY_LOSS ? haste->chunks_left - 1 : 0;
    else if (percent >= RANDOM_PERCENT && part->size >= LEAST_WORTH_HASTE)
        *haste = (ChunkHaste){HASTY_CHUNKS, percent};
    return size;
}

static void pack_part(ChunkCodec *codec, const Chunk *chunk, size_t index, Buffer *out) {
    const Buffer *part = &chunk->parts[index];
    size_t size = chunk->kind == CHUNK_EVENTS ? compress_column(codec, part, &codec->haste[index])
                                              : compress(codec, part, COMPRESSION_LEVEL, false);
    buffer_put_varint(out, part->size);
    buffer_put_sized(out, size ? codec->scratch.bytes : part->bytes, size ? size : part->size);
}

void chunk_pack(ChunkCodec *codec, const Chunk *chunk, Buffer *out) {
    out->size = 0;
    buffer_reserve(out, CHUNK_HEADER_SIZE);
    out->size = CHUNK_HEADER_SIZE;
    size_t count = CHUNK_MAX_PARTS;
    while (count > 0 && chunk->parts[count - 1].size == 0)
        count--;
    for (size_t part = 0; part < count; part++)
        pack_part(codec, chunk, part, out);
    uint8_t *header = out->bytes;
    size_t payload_size = out->size - CHUNK_HEADER_SIZE;
    store(header, chunk->kind, 4);
    store(header + 4, payload_size, 4);
    store(header + 8, chunk->from, 8);
    store(header + 16, chunk->to, 8);
    store(header + 24, checksum(header + CHUNK_HEADER_SIZE, payload_size), 4);
    store(header + CHECKED_SIZE, checksum(header, CHECKED_SIZE), 4);
}

bool chunk_header_decode(const uint8_t bytes[CHUNK_HEADER_SIZE], ChunkHeader *header) {
    *header = (ChunkHeader){.kind = (uint32_t)load(bytes, 4),
                            .payload_size = (uint32_t)load(bytes + 4, 4),
                            .from = load(bytes + 8, 8),
                            .to = load(bytes + 16, 8),
                            .payload_checksum = (uint32_t)load(bytes + 24, 4)};
    return load(bytes + CHECKED_SIZE, 4) == checksum(bytes, CHECKED_SIZE) &&
           header->payload_size <= CHUNK_MAX_SIZE && header->from <= header->to &&
           header->to <= INT64_MAX;
}

static bool unpack_part(ChunkCodec *codec, Cursor stored, size_t size, Buffer *part) {
    if (cursor_left(&stored) == size) {
        buffer_put(part, stored.next, size);
        return true;
    }
    if (!codec->unpacker)
        codec->unpacker = ZSTD_createDCtx();
    if (!codec->unpacker || ZSTD_decompressDCtx(codec->unpacker, buffer_reserve(part, size), size,
                                                stored.next, cursor_left(&stored)) != size)
        return false;
    part->size = size;
    return true;
}

bool chunk_payload_is_sound(const ChunkHeader *header, const uint8_t *payload) {
    return checksum(payload, header->payload_size) == header->payload_checksum;
}

size_t chunk_size_of_parts(Cursor payload, size_t count) {
    size_t size = cursor_left(&payload);
    for (; count > 0 && cursor_left(&payload) > 0; count--) {
        cursor_varint(&payload);
        cursor_sized(&payload);
    }
    return payload.failed ? size : size - cursor_left(&payload);
}

uint64_t chunk_claimed_size(Cursor payload) {
    uint64_t total = 0;
    for (size_t part = 0; part < CHUNK_MAX_PARTS && cursor_left(&payload) > 0; part++) {
        uint64_t size = cursor_varint(&payload);
        total += MIN_OF(size, UINT32_MAX);
        cursor_sized(&payload);
    }
    return total;
}

bool chunk_unpack_parts(ChunkCodec *codec, const ChunkHeader *header, Cursor payload, size_t first,
                        Chunk *chunk) {
    chunk->kind = header->kind;
    chunk->from = header->from;
    chunk->to = header->to;
    uint64_t room = CHUNK_MAX_SIZE;
    for (size_t part = 0; part < CHUNK_MAX_PARTS; part++) {
        chunk->parts[part].size = 0;
        if (cursor_left(&payload) == 0)
            continue;
        uint64_t size = cursor_varint(&payload);
        Cursor stored = cursor_sized(&payload);
        if (payload.failed || size > room ||
            (part >= first && !unpack_part(codec, stored, (size_t)size, &chunk->parts[part])))
            return false;
        room -= size;
    }
    return true;
}

bool chunk_unpack(ChunkCodec *codec, const ChunkHeader *header, const uint8_t *payload,
                  Chunk *chunk) {
    return chunk_payload_is_sound(header, payload) &&
           chunk_unpack_parts(codec, header, cursor_over(payload, header->payload_size), 0, chunk);
}

void chunk_codec_free(ChunkCodec *codec) {
    ZSTD_freeCCtx(codec->packer);
    ZSTD_freeDCtx(codec->unpacker);
    buffer_free(&codec->scratch);
    *codec = (ChunkCodec){0};
}
