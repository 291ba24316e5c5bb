#include "import/unpack.h"

#include "base/memory.h"
#include "os/os.h"

#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum {
    INPUT_SIZE = 64 << 10,
    GZIP_ONLY = 16 // added to zlib's window bits
};

struct Unpacker {
    int descriptor;
    uint64_t size, offset;
    // Each returns how many bytes it stored, which may be none.
    size_t (*step)(Unpacker *unpacker, void *bytes, size_t room);
    const char *failure;
    const char *if_cut; // the failure, should the file end here
    z_stream gzip;
    ZSTD_DStream *zstd;
    size_t used, filled;
    uint8_t input[INPUT_SIZE];
};

static void refill(Unpacker *unpacker) {
    size_t size = (size_t)MIN_OF(unpacker->size - unpacker->offset, INPUT_SIZE);
    if (!os_file_read(unpacker->descriptor, unpacker->offset, unpacker->input, size)) {
        unpacker->failure = "it cannot be read any further";
        return;
    }
    unpacker->offset += size;
    unpacker->used = 0;
    unpacker->filled = size;
}

static size_t step_plain(Unpacker *unpacker, void *bytes, size_t room) {
    size_t size = MIN_OF(room, unpacker->filled - unpacker->used);
    memcpy(bytes, unpacker->input + unpacker->used, size);
    unpacker->used += size;
    return size;
}

static size_t step_gzip(Unpacker *unpacker, void *bytes, size_t room) {
    z_stream *stream = &unpacker->gzip;
    stream->next_in = unpacker->input + unpacker->used;
    stream->avail_in = (uInt)(unpacker->filled - unpacker->used);
    stream->next_out = bytes;
    stream->avail_out = (uInt)room;
    int status = inflate(stream, Z_NO_FLUSH);
    unpacker->used = unpacker->filled - stream->avail_in;
    if (status == Z_STREAM_END) {
        // Another member may follow.
        inflateReset(stream);
        unpacker->if_cut = NULL;
    } else if (status == Z_OK) {
        unpacker->if_cut = "its gzip data is cut short";
    } else if (status != Z_BUF_ERROR) {
        unpacker->failure = "its gzip data is damaged";
    }
    return room - stream->avail_out;
}

static size_t step_zstd(Unpacker *unpacker, void *bytes, size_t room) {
    ZSTD_inBuffer input = {unpacker->input, unpacker->filled, unpacker->used};
    ZSTD_outBuffer output = {bytes, room, 0};
    size_t wanted = ZSTD_decompressStream(unpacker->zstd, &output, &input);
    if (ZSTD_isError(wanted))
        unpacker->failure = "its zstd data is damaged";
    else if (input.pos > unpacker->used || output.pos > 0)
        unpacker->if_cut = wanted ? "its zstd data is cut short" : NULL;
    unpacker->used = input.pos;
    return output.pos;
}

static bool starts_with(const Unpacker *unpacker, size_t offset, const char *magic) {
    size_t size = strlen(magic);
    return unpacker->filled >= offset + size && memcmp(unpacker->input + offset, magic, size) == 0;
}

Unpacker *unpack_open(int descriptor, uint64_t size) {
    Unpacker *unpacker = memory_zeroed(1, sizeof *unpacker);
    unpacker->descriptor = descriptor;
    unpacker->size = size;
    unpacker->step = step_plain;
    refill(unpacker);
    // pzstd begins with a frame to be skipped.
    bool skippable =
        (unpacker->input[0] & 0xf0) == 0x50 && starts_with(unpacker, 1, "\x2a\x4d\x18");
    if (starts_with(unpacker, 0, "\x1f\x8b")) {
        unpacker->step = step_gzip;
        if (inflateInit2(&unpacker->gzip, MAX_WBITS + GZIP_ONLY) != Z_OK)
            memory_exhausted();
    } else if (skippable || starts_with(unpacker, 0, "\x28\xb5\x2f\xfd")) {
        unpacker->step = step_zstd;
        unpacker->zstd = ZSTD_createDStream();
        if (!unpacker->zstd)
            memory_exhausted();
    }
    return unpacker;
}

void unpack_close(Unpacker *unpacker) {
    if (unpacker->step == step_gzip)
        inflateEnd(&unpacker->gzip);
    ZSTD_freeDStream(unpacker->zstd);
    free(unpacker);
}

size_t unpack_read(Unpacker *unpacker, void *bytes, size_t room) {
    while (!unpacker->failure) {
        size_t stored = unpacker->step(unpacker, bytes, room);
        if (stored > 0 || unpacker->failure)
            return stored;
        if (unpacker->used < unpacker->filled)
            continue;
        if (unpacker->offset == unpacker->size) {
            unpacker->failure = unpacker->if_cut;
            break;
        }
        refill(unpacker);
    }
    return 0;
}

const char *unpack_failure(const Unpacker *unpacker) {
    return unpacker->failure;
}

double unpack_done(const Unpacker *unpacker) {
    return unpacker->size ? (double)unpacker->offset / (double)unpacker->size : 1;
}
