#include "excerpt/archive.h"

#include "tape/catalog_codec.h"
#include "tape/symbol_codec.h"

#include <pthread.h>
#include <string.h>

typedef struct {
    ArchiveChunk *first, *last;
} Queue;

struct Archive {
    pthread_mutex_t lock;
    Queue lasting, ring;
    const ArchiveChunk *newest_start; // of a flush, and so a place where the ring can begin
    uint64_t size, limit;
};

Archive *archive_new(uint64_t ring_size) {
    Archive *archive = memory_zeroed(1, sizeof *archive);
    pthread_mutex_init(&archive->lock, NULL);
    archive->limit = ring_size;
    return archive;
}

static size_t size_of(const ArchiveChunk *chunk) {
    return sizeof *chunk + chunk->header.payload_size;
}

static void let_go(ArchiveChunk *chunk) {
    if (--chunk->holds == 0)
        free(chunk);
}

static size_t drop_first(Queue *queue) {
    ArchiveChunk *chunk = queue->first;
    size_t size = size_of(chunk);
    queue->first = chunk->next;
    let_go(chunk);
    return size;
}

void archive_free(Archive *archive) {
    while (archive->lasting.first)
        drop_first(&archive->lasting);
    while (archive->ring.first)
        drop_first(&archive->ring);
    pthread_mutex_destroy(&archive->lock);
    free(archive);
}

static void append(Queue *queue, ArchiveChunk *chunk) {
    *(queue->first ? &queue->last->next : &queue->first) = chunk;
    queue->last = chunk;
}

static void add_to_ring(Archive *archive, ArchiveChunk *chunk) {
    append(&archive->ring, chunk);
    archive->size += size_of(chunk);
    if (chunk->header.kind == CHUNK_CATALOG)
        archive->newest_start = chunk;
    while (archive->ring.first != archive->newest_start &&
           (archive->size > archive->limit || archive->ring.first->header.kind != CHUNK_CATALOG))
        archive->size -= drop_first(&archive->ring);
}

void archive_keep(void *context, const Chunk *chunk, const Buffer *packed) {
    Archive *archive = context;
    if (!chunk->lasting && archive->limit == 0)
        return;
    size_t size = packed->size - CHUNK_HEADER_SIZE;
    ArchiveChunk *kept = memory_resize(NULL, 1, sizeof *kept + size);
    *kept = (ArchiveChunk){.holds = 1};
    chunk_header_decode(packed->bytes, &kept->header);
    memcpy(kept->payload, packed->bytes + CHUNK_HEADER_SIZE, size);
    pthread_mutex_lock(&archive->lock);
    if (chunk->lasting)
        append(&archive->lasting, kept);
    else
        add_to_ring(archive, kept);
    pthread_mutex_unlock(&archive->lock);
}

uint64_t archive_ring_size(Archive *archive) {
    pthread_mutex_lock(&archive->lock);
    uint64_t size = archive->size;
    pthread_mutex_unlock(&archive->lock);
    return size;
}

static void hold(Archive *archive, const Queue *queue, ArchiveRing *held) {
    pthread_mutex_lock(&archive->lock);
    for (ArchiveChunk *chunk = queue->first; chunk; chunk = chunk->next) {
        chunk->holds++;
        ARRAY_PUSH(*held, chunk);
    }
    pthread_mutex_unlock(&archive->lock);
}

void archive_hold_ring(Archive *archive, ArchiveRing *ring) {
    hold(archive, &archive->ring, ring);
}

void archive_let_go(Archive *archive, ArchiveRing *ring) {
    pthread_mutex_lock(&archive->lock);
    for (size_t index = 0; index < ring->count; index++)
        let_go(ring->items[index]);
    pthread_mutex_unlock(&archive->lock);
    free(ring->items);
    *ring = (ArchiveRing){0};
}

void archive_load_catalog(Archive *archive, TapeCatalog *catalog) {
    ArchiveRing held = {0};
    hold(archive, &archive->lasting, &held);
    tape_catalog_init(catalog);
    ChunkCodec codec = {0};
    SymbolStrings strings = {0};
    Chunk *chunk = chunk_new(CHUNK_CATALOG, 0, 0);
    for (size_t index = 0; index < held.count; index++) {
        // These are the recording's own bytes, so only a lack of memory can fail them.
        if (!chunk_unpack(&codec, &held.items[index]->header, held.items[index]->payload, chunk) ||
            !(chunk->kind == CHUNK_CATALOG ? catalog_chunk_decode(chunk, catalog)
                                           : symbol_chunk_decode(chunk, &strings, catalog)))
            memory_exhausted();
    }
    chunk_free(chunk);
    free(strings.items);
    chunk_codec_free(&codec);
    archive_let_go(archive, &held);
}
