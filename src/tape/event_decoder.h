// Turns the columns of event_layout.h back into a batch.
#pragma once

#include "tape/event_totals.h"

typedef struct {
    uint64_t size;
    uint32_t stack, thread;
} DecodedBlock;

// The buffers behind a batch, for one thread. Zero is ready for use.
typedef struct {
    Buffer payload;
    ChunkCodec codec;
    Chunk chunk;
    struct Decoding *state;
    TapeCells cells;
    TapePieces pieces;
    ARRAY_OF(TapeEvent) events;
    ARRAY_OF(uint32_t) recent_frees;
    ARRAY_OF(DecodedBlock) blocks; // of this chunk
    ARRAY_OF(uint64_t) block_times;
} EventDecoder;

// The columns that a detail needs: from the first, up to but not including the limit.
size_t event_first_column(TapeDetail detail);
size_t event_column_limit(TapeDetail detail);

// Decodes `decoder->chunk`. The batch has its outline and detail already, and is valid until the
// decoder's next use. Returns false if the chunk is malformed, or names what the catalog lacks.
bool event_chunk_decode(EventDecoder *decoder, const TapeCatalog *catalog, TapeBatch *batch);
void event_decoder_free(EventDecoder *decoder);
