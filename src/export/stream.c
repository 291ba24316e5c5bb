#include "export/stream.h"

#include "base/memory.h"
#include "os/os.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>
#include <zstd.h>

enum {
    PACKED_SIZE = 32 << 10,
    GZIP_LEVEL = 4,
    GZIP_WRAPPER = 16, // added to zlib's window bits
    GZIP_MEMORY_LEVEL = 8
};

void stream_open(Stream *stream, int descriptor, StreamPacking packing) {
    *stream = (Stream){.descriptor = descriptor, .packing = packing};
    if (packing == STREAM_GZIP) {
        stream->packer = memory_zeroed(1, sizeof(z_stream));
        if (deflateInit2((z_stream *)stream->packer, GZIP_LEVEL, Z_DEFLATED,
                         MAX_WBITS + GZIP_WRAPPER, GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
            memory_exhausted();
    } else if (packing == STREAM_ZSTD) {
        stream->packer = ZSTD_createCCtx();
        if (!stream->packer)
            memory_exhausted();
        ZSTD_CCtx_setParameter(stream->packer, ZSTD_c_checksumFlag, 1);
    }
}

static void write_bytes(Stream *stream, const void *bytes, size_t size) {
    if (stream->memory)
        buffer_put(stream->memory, bytes, size);
    else if (!stream->failure && !os_file_write(stream->descriptor, bytes, size))
        stream->failure = errno;
}

static void write_gzip(Stream *stream, bool last) {
    uint8_t packed[PACKED_SIZE];
    z_stream *gzip = stream->packer;
    gzip->next_in = stream->pending.bytes;
    gzip->avail_in = (uInt)stream->pending.size;
    do {
        gzip->next_out = packed;
        gzip->avail_out = sizeof packed;
        deflate(gzip, last ? Z_FINISH : Z_NO_FLUSH);
        write_bytes(stream, packed, sizeof packed - gzip->avail_out);
    } while (gzip->avail_out == 0);
    gzip->next_out = NULL;
}

static void write_zstd(Stream *stream, bool last) {
    uint8_t packed[PACKED_SIZE];
    ZSTD_inBuffer input = {stream->pending.bytes, stream->pending.size, 0};
    size_t left;
    do {
        ZSTD_outBuffer room = {packed, sizeof packed, 0};
        left = ZSTD_compressStream2(stream->packer, &room, &input,
                                    last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(left))
            memory_exhausted();
        write_bytes(stream, packed, room.pos);
    } while (input.pos < input.size || (last && left > 0));
}

static void write_pending(Stream *stream, bool last) {
    if (stream->failure || stream->packing == STREAM_PLAIN)
        write_bytes(stream, stream->pending.bytes, stream->pending.size);
    else if (stream->packing == STREAM_GZIP)
        write_gzip(stream, last);
    else
        write_zstd(stream, last);
    stream->pending.size = 0;
}

void stream_flush(Stream *stream) {
    write_pending(stream, false);
}

void stream_format(Stream *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf((char *)buffer_reserve(&stream->pending, size + 1), size + 1, format, arguments);
    va_end(arguments);
    stream->pending.size += size;
    if (stream->pending.size >= STREAM_FLUSH_SIZE)
        stream_flush(stream);
}

bool stream_close(Stream *stream) {
    write_pending(stream, true);
    if (stream->packing == STREAM_GZIP) {
        deflateEnd(stream->packer);
        free(stream->packer);
    } else {
        ZSTD_freeCCtx(stream->packer);
    }
    buffer_free(&stream->pending);
    errno = stream->failure;
    return !stream->failure;
}
