// Keeps a recording's chunks in memory, compressed: those that define something for good, and the
// others while they are among the newest. Every function but archive_free is thread-safe.
#pragma once

#include "tape/catalog.h"
#include "tape/chunk.h"

typedef struct Archive Archive;

typedef struct ArchiveChunk {
    struct ArchiveChunk *next;
    size_t holds;
    ChunkHeader header;
    uint8_t payload[];
} ArchiveChunk;

// The newest chunks, which stay in memory while they are held. Zero holds none.
typedef ARRAY_OF(ArchiveChunk *) ArchiveRing;

// `ring_size` is in bytes, and may be 0.
Archive *archive_new(uint64_t ring_size);
void archive_free(Archive *archive);

// A TapeKeeper, for a writer that has had tape_writer_prepare_ring if there is a ring.
void archive_keep(void *context, const Chunk *chunk, const Buffer *packed);

// The bytes that the ring takes now.
uint64_t archive_ring_size(Archive *archive);
// The first is a catalog chunk, whose `from` is where their history starts.
void archive_hold_ring(Archive *archive, ArchiveRing *ring);
void archive_let_go(Archive *archive, ArchiveRing *ring);

// Adds all definitions so far to a new catalog.
void archive_load_catalog(Archive *archive, TapeCatalog *catalog);
