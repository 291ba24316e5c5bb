#include "tape/sink.h"

#include "base/memory.h"
#include "os/os.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum {
    QUEUE_LENGTH = 16
};

struct TapeSink {
    int descriptor;
    char *path;
    _Atomic uint64_t size;
    _Atomic int failure; // errno of the first failed write
    TapeKeeper *keep;
    void *keeper;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Chunk *queue[QUEUE_LENGTH];
    size_t taken, given, done;
    bool closing;
};

static void write_bytes(TapeSink *sink, const void *bytes, size_t size) {
    if (sink->descriptor < 0 || sink->failure)
        return;
    if (os_file_write(sink->descriptor, bytes, size))
        sink->size += size;
    else
        sink->failure = errno;
}

static Chunk *take(TapeSink *sink) {
    pthread_mutex_lock(&sink->lock);
    sink->done = sink->taken;
    pthread_cond_broadcast(&sink->changed);
    while (sink->taken == sink->given && !sink->closing)
        pthread_cond_wait(&sink->changed, &sink->lock);
    Chunk *chunk = sink->taken == sink->given ? NULL : sink->queue[sink->taken++ % QUEUE_LENGTH];
    pthread_mutex_unlock(&sink->lock);
    pthread_cond_broadcast(&sink->changed);
    return chunk;
}

static void *drain(void *argument) {
    TapeSink *sink = argument;
    ChunkCodec codec = {0};
    Buffer packed = {0};
    os_thread_set_background(true);
    for (Chunk *chunk; (chunk = take(sink)) != NULL; chunk_free(chunk)) {
        chunk_pack(&codec, chunk, &packed);
        if (sink->keep)
            sink->keep(sink->keeper, chunk, &packed);
        write_bytes(sink, packed.bytes, packed.size);
    }
    chunk_codec_free(&codec);
    buffer_free(&packed);
    return NULL;
}

static bool release(TapeSink *sink, Error *error) {
    if (sink->descriptor >= 0 && !os_file_close(sink->descriptor) && !sink->failure)
        sink->failure = errno;
    bool sound = !sink->failure ||
                 error_set(error, "cannot write %s: %s.", sink->path, strerror(sink->failure));
    pthread_mutex_destroy(&sink->lock);
    pthread_cond_destroy(&sink->changed);
    free(sink->path);
    free(sink);
    return sound;
}

TapeSink *tape_sink_open(int descriptor, const char *path, uint64_t started, Error *error) {
    TapeSink *sink = memory_zeroed(1, sizeof *sink);
    sink->descriptor = descriptor;
    sink->path = memory_copy_text(path);
    pthread_mutex_init(&sink->lock, NULL);
    pthread_cond_init(&sink->changed, NULL);
    uint8_t header[TAPE_HEADER_SIZE];
    tape_header_encode(header, started);
    write_bytes(sink, header, sizeof header);
    int failure = sink->failure ? sink->failure : pthread_create(&sink->thread, NULL, drain, sink);
    if (failure == 0)
        return sink;
    if (release(sink, error))
        error_set(error, "cannot start a thread: %s.", strerror(failure));
    return NULL;
}

void tape_sink_put(TapeSink *sink, Chunk *chunk) {
    if (!chunk)
        return;
    pthread_mutex_lock(&sink->lock);
    while (sink->given - sink->taken == QUEUE_LENGTH)
        pthread_cond_wait(&sink->changed, &sink->lock);
    sink->queue[sink->given++ % QUEUE_LENGTH] = chunk;
    pthread_mutex_unlock(&sink->lock);
    pthread_cond_broadcast(&sink->changed);
}

void tape_sink_drain(TapeSink *sink) {
    pthread_mutex_lock(&sink->lock);
    for (size_t given = sink->given; sink->done < given;)
        pthread_cond_wait(&sink->changed, &sink->lock);
    pthread_mutex_unlock(&sink->lock);
}

void tape_sink_set_keeper(TapeSink *sink, TapeKeeper *keep, void *context) {
    sink->keep = keep;
    sink->keeper = context;
}

uint64_t tape_sink_size(const TapeSink *sink) {
    return sink->size;
}

bool tape_sink_failed(const TapeSink *sink) {
    return sink->failure != 0;
}

bool tape_sink_close(TapeSink *sink, Error *error) {
    pthread_mutex_lock(&sink->lock);
    sink->closing = true;
    pthread_mutex_unlock(&sink->lock);
    pthread_cond_broadcast(&sink->changed);
    pthread_join(sink->thread, NULL);
    return release(sink, error);
}
