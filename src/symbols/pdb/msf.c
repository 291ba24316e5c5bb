// The file starts with:
//
//     | signature: 32 | block size | free map | block count | directory size | 0 | map blocks... |
//
// The map blocks list the blocks of the directory, which holds:
//
//     | stream count | size of each stream... | block numbers of each stream... |
#include "symbols/pdb/msf.h"

#include "base/memory.h"
#include "os/draft.h"
#include "os/os.h"

static const char SIGNATURE[32] = "Microsoft C/C++ MSF 7.00\r\n\032DS";

enum {
    SMALLEST_BLOCK = 512,
    LARGEST_BLOCK = 65536,
    USUAL_RECORD = 256
};

static uint64_t blocks_for(const Msf *msf, uint64_t size) {
    return (size + msf->block_size - 1) / msf->block_size;
}

// Neighbouring blocks are read in one call.
static bool gather(const Msf *msf, Cursor numbers, uint64_t offset, size_t size, Buffer *buffer) {
    buffer->size = 0;
    uint8_t *bytes = buffer_reserve(buffer, size);
    cursor_take(&numbers, 4 * (offset / msf->block_size));
    uint64_t skipped = offset % msf->block_size;
    for (size_t done = 0; done < size; skipped = 0) {
        uint64_t first = bytes_32(&numbers), length = msf->block_size - skipped;
        for (uint64_t next = first + 1; done + length < size && bytes_32_at(numbers, 0) == next;
             next++) {
            bytes_32(&numbers);
            length += msf->block_size;
        }
        length = MIN_OF(length, size - done);
        if (numbers.failed ||
            !os_file_read(msf->descriptor, first * msf->block_size + skipped, bytes + done, length))
            return false;
        done += length;
    }
    buffer->size = size;
    return true;
}

static bool list_streams(Msf *msf, uint64_t file_size) {
    Cursor sizes = bytes_of(&msf->directory);
    uint32_t count = bytes_32(&sizes);
    if (count > cursor_left(&sizes) / 4)
        return false;
    msf->streams = memory_zeroed(count, sizeof *msf->streams);
    msf->stream_count = count;
    uint64_t position = 4 + 4 * (uint64_t)count, total = 0;
    for (uint32_t index = 0; index < count; index++) {
        uint32_t size = bytes_32(&sizes);
        size = size == UINT32_MAX ? 0 : size; // a deleted stream
        msf->streams[index] = (MsfStream){size, position};
        position += 4 * blocks_for(msf, size);
        total += size;
    }
    // Streams share no blocks, so the file's size bounds the memory that any of them can ask for.
    return position <= msf->directory.size && total <= file_size;
}

bool msf_open(Msf *msf, int descriptor) {
    *msf = (Msf){.descriptor = descriptor};
    uint8_t start[SMALLEST_BLOCK];
    uint64_t file_size;
    if (!os_file_size(descriptor, &file_size) ||
        !os_file_read(descriptor, 0, start, sizeof start) ||
        memcmp(start, SIGNATURE, sizeof SIGNATURE) != 0)
        return false;
    Cursor header = cursor_over(start, sizeof start);
    uint32_t block_size = msf->block_size = bytes_32_at(header, 32);
    uint32_t directory_size = bytes_32_at(header, 44);
    if (block_size < SMALLEST_BLOCK || block_size > LARGEST_BLOCK || directory_size > file_size ||
        (uint64_t)block_size * bytes_32_at(header, 40) > file_size)
        return false;
    Buffer map = {0};
    bool read =
        gather(msf, bytes_after(header, 52), 0, 4 * blocks_for(msf, directory_size), &map) &&
        gather(msf, bytes_of(&map), 0, directory_size, &msf->directory);
    buffer_free(&map);
    return read && list_streams(msf, file_size);
}

void msf_close(Msf *msf) {
    free(msf->streams);
    buffer_free(&msf->directory);
}

Cursor msf_read(const Msf *msf, uint32_t stream, uint64_t offset, uint64_t size, Buffer *buffer) {
    uint64_t whole = stream < msf->stream_count ? msf->streams[stream].size : 0;
    buffer->size = 0;
    if (offset < whole)
        gather(msf, bytes_after(bytes_of(&msf->directory), msf->streams[stream].blocks), offset,
               MIN_OF(size, whole - offset), buffer);
    return bytes_of(buffer);
}

bool msf_next_record(Cursor *records, PdbRecord *record) {
    record->body = cursor_take(records, bytes_16(records));
    record->kind = bytes_16(&record->body);
    return !record->body.failed;
}

PdbRecord msf_read_record(const Msf *msf, uint32_t stream, uint64_t offset, Buffer *buffer) {
    Cursor bytes = msf_read(msf, stream, offset, USUAL_RECORD, buffer);
    size_t size = 2U + bytes_16_at(bytes, 0);
    if (size > USUAL_RECORD)
        bytes = msf_read(msf, stream, offset, size, buffer);
    PdbRecord record;
    msf_next_record(&bytes, &record);
    return record;
}
