// Changes a tape behind its checksums and its compression: unpacks it, changes one thing, and packs
// it again.
#include "fuzz.h"

#include "base/memory.h"
#include "tape/chunk.h"

#include <string.h>

enum {
    GROWTH = 256 // bytes that a part may gain at once
};

typedef ARRAY_OF(Chunk *) Chunks;

// Weak, since a replay has no libFuzzer.
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room) __attribute__((weak));

static ChunkCodec codec;

static uint64_t below(unsigned *seed, uint64_t limit) {
    return (uint64_t)rand_r(seed) % limit;
}

static uint64_t any_magnitude(unsigned *seed) {
    return (UINT64_C(1) << below(seed, 64)) - below(seed, 3);
}

// Stops at the first chunk that is not sound.
static void unpack(Cursor file, Chunks *chunks) {
    ChunkHeader header;
    while (cursor_left(&file) >= CHUNK_HEADER_SIZE &&
           chunk_header_decode(cursor_take(&file, CHUNK_HEADER_SIZE).next, &header) &&
           header.payload_size <= cursor_left(&file)) {
        Chunk *chunk = chunk_new(CHUNK_END, 0, 0);
        ARRAY_PUSH(*chunks, chunk);
        if (!chunk_unpack(&codec, &header, cursor_take(&file, header.payload_size).next, chunk))
            return;
    }
}

// Most of a tape is varints, and libFuzzer seldom makes a long one.
static void replace_number(Buffer *part, unsigned *seed) {
    size_t start = below(seed, part->size);
    while (start > 0 && part->bytes[start - 1] >= 0x80)
        start--;
    Cursor rest = cursor_over(part->bytes + start, part->size - start);
    uint64_t old = cursor_varint(&rest);
    Buffer changed = {0};
    buffer_put(&changed, part->bytes, start);
    buffer_put_varint(&changed, below(seed, 2) ? any_magnitude(seed) : old + below(seed, 5) - 2);
    buffer_put(&changed, rest.next, cursor_left(&rest));
    buffer_free(part);
    *part = changed;
}

static void change_part(Chunk *chunk, unsigned *seed) {
    Buffer *part = &chunk->parts[below(seed, CHUNK_MAX_PARTS)];
    for (int tries = 0; part->size == 0 && tries < 32; tries++)
        part = &chunk->parts[below(seed, CHUNK_MAX_PARTS)];
    buffer_reserve(part, GROWTH);
    if (part->size > 0 && below(seed, 3) == 0)
        replace_number(part, seed);
    else if (part->size > 0 && below(seed, 2) == 0)
        part->bytes[below(seed, part->size)] = (uint8_t)below(seed, below(seed, 2) ? 16 : 256);
    else
        part->size = LLVMFuzzerMutate(part->bytes, part->size, part->size + GROWTH);
}

static void change(Chunks *chunks, uint64_t *started, unsigned *seed) {
    size_t index = below(seed, chunks->count);
    Chunk *chunk = chunks->items[index], **other = &chunks->items[below(seed, chunks->count)];
    switch (below(seed, 24)) {
    case 0:
    case 1:
    case 2:
        *started = below(seed, 1000);
        break;
    case 3:
        chunk->kind = (uint32_t)below(seed, 8);
        break;
    case 4:
        chunk->to = any_magnitude(seed);
        chunk->from = MIN_OF(chunk->from, chunk->to);
        break;
    case 5:
        chunk->from = any_magnitude(seed);
        chunk->to = MAX_OF(chunk->from, chunk->to);
        break;
    case 6:
        chunks->items[index] = *other;
        *other = chunk;
        break;
    case 7:
        chunk_free(chunk);
        memmove(&chunks->items[index], &chunks->items[index + 1],
                (--chunks->count - index) * sizeof(Chunk *));
        break;
    default:
        change_part(chunk, seed);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    uint32_t version;
    uint64_t started;
    Chunks chunks = {0};
    if (below(&seed, 50) != 0 && tape_header_decode(bytes, MIN_OF(size, TAPE_HEADER_SIZE), &version,
                                                    &started) == TAPE_HEADER_SOUND)
        unpack(cursor_over(bytes + TAPE_HEADER_SIZE, size - TAPE_HEADER_SIZE), &chunks);
    if (chunks.count == 0)
        return LLVMFuzzerMutate(bytes, size, room);
    change(&chunks, &started, &seed);
    tape_header_encode(bytes, started);
    size = TAPE_HEADER_SIZE;
    Buffer packed = {0};
    for (size_t index = 0; index < chunks.count; index++) {
        chunk_pack(&codec, chunks.items[index], &packed);
        chunk_free(chunks.items[index]);
        if (packed.size <= room - size) {
            memcpy(bytes + size, packed.bytes, packed.size);
            size += packed.size;
        }
    }
    buffer_free(&packed);
    free(chunks.items);
    return size;
}
