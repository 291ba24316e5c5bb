#include "tape/source.h"

#include "os/os.h"

#include <errno.h>
#include <string.h>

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
    if (check_header(source, path, error))
        return true;
    os_file_close(descriptor);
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
           chunk_payload_is_sound(header, payload);
}

bool tape_source_chunk(TapeSource *source, uint64_t offset, const ChunkHeader *header,
                       Chunk *chunk) {
    return tape_source_payload(source, offset, header) &&
           chunk_unpack_parts(&source->codec, header,
                              cursor_over(source->payload.bytes, source->payload.size), 0, chunk);
}
