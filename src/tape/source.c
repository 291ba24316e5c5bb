#include "tape/source.h"

#include "base/units.h"
#include "os/os.h"

#include <errno.h>
#include <string.h>

// What a tape may unpack to: far more than a recording does, and far less than zstd could.
enum {
    UNPACKED_BASE = 16 << 20,
    UNPACKED_PER_BYTE = 1024
};

static bool is_plausible(const TapeSource *source, uint64_t size) {
    return size <= UNPACKED_BASE || (size - UNPACKED_BASE) / UNPACKED_PER_BYTE <= source->size;
}

static uint64_t claimed_size(const TapeSource *source) {
    return chunk_claimed_size(cursor_over(source->payload.bytes, source->payload.size));
}

// Events are in memory a chunk at a time, but the catalog and the symbols add up.
static bool check_catalog_size(TapeSource *source, const char *path, Error *error) {
    ChunkHeader header;
    uint64_t total = 0;
    for (uint64_t offset = TAPE_HEADER_SIZE;
         tape_source_header(source, offset, &header) == SOURCE_SOUND && header.kind != CHUNK_END;
         offset = tape_source_next(offset, &header)) {
        if (header.kind != CHUNK_CATALOG && header.kind != CHUNK_SYMBOLS)
            continue;
        if (!tape_source_payload(source, offset, &header))
            break;
        total += claimed_size(source);
    }
    return is_plausible(source, total) ||
           error_set(error, "cannot open %s: it is damaged. It claims %s of stacks and symbols.",
                     path, units_size(total).text);
}

static bool check_header(TapeSource *source, const char *path, Error *error) {
    if (source->size == 0)
        return error_set(error,
                         "%s is empty, not a tape. Make one with 'heaptape record'. With --ring, "
                         "that writes it only when it ends; until then, use 'heaptape save PID'.",
                         path);
    uint8_t bytes[TAPE_HEADER_SIZE];
    size_t size = (size_t)MIN_OF(source->size, sizeof bytes);
    if (!os_file_read(source->descriptor, 0, bytes, size))
        return error_set(error, "cannot read %s: %s.", path,
                         errno ? strerror(errno) : "it is shorter than its size");
    uint32_t version = 0;
    switch (tape_header_decode(bytes, size, &version, &source->started)) {
    case TAPE_HEADER_SOUND:
        return true;
    case TAPE_HEADER_FOREIGN:
        return error_set(error, "%s is not a tape. Make one with 'heaptape record'.", path);
    case TAPE_HEADER_NEWER:
        return error_set(error,
                         "%s has format version %u, which is newer than this heaptape's %u. "
                         "Upgrade heaptape.",
                         path, (unsigned)version, (unsigned)TAPE_VERSION);
    default:
        return error_set(error, "cannot open %s: its header is cut or damaged.", path);
    }
}

bool tape_source_adopt(TapeSource *source, int descriptor, uint64_t size, const char *path,
                       Error *error) {
    *source = (TapeSource){.descriptor = descriptor, .size = size};
    if (check_header(source, path, error) && check_catalog_size(source, path, error))
        return true;
    tape_source_close(source);
    return false;
}

bool tape_source_open(TapeSource *source, const char *path, Error *error) {
    uint64_t size;
    int descriptor = os_file_open(path, &size);
    if (descriptor < 0)
        return error_set(error, "cannot open %s: %s.", path,
                         errno == ESPIPE ? "it is not a regular file. Save the tape to one first"
                                         : strerror(errno));
    return tape_source_adopt(source, descriptor, size, path, error);
}

void tape_source_close(TapeSource *source) {
    os_file_close(source->descriptor);
    buffer_free(&source->payload);
    chunk_codec_free(&source->codec);
}

SourceState tape_source_header(const TapeSource *source, uint64_t offset, ChunkHeader *header) {
    uint8_t bytes[CHUNK_HEADER_SIZE];
    if (offset + sizeof bytes > source->size)
        return SOURCE_CUT;
    if (!os_file_read(source->descriptor, offset, bytes, sizeof bytes) ||
        !chunk_header_decode(bytes, header))
        return SOURCE_DAMAGED;
    return tape_source_next(offset, header) > source->size ? SOURCE_CUT : SOURCE_SOUND;
}

bool tape_source_payload(TapeSource *source, uint64_t offset, const ChunkHeader *header) {
    source->payload.size = 0;
    uint8_t *payload = buffer_reserve(&source->payload, header->payload_size);
    source->payload.size = header->payload_size;
    return os_file_read(source->descriptor, offset + CHUNK_HEADER_SIZE, payload,
                        header->payload_size) &&
           chunk_payload_is_sound(header, payload) && is_plausible(source, claimed_size(source));
}

bool tape_source_chunk(TapeSource *source, uint64_t offset, const ChunkHeader *header,
                       Chunk *chunk) {
    return tape_source_payload(source, offset, header) &&
           chunk_unpack_parts(&source->codec, header,
                              cursor_over(source->payload.bytes, source->payload.size), 0, chunk);
}
