// Turns the columns of event_layout.h back into events.
#pragma once

#include "tape/chunk.h"
#include "tape/reader.h"

// Zero is ready for use.
typedef struct {
    ARRAY_OF(TapeEvent) events;
    ARRAY_OF(uint32_t) allocations; // where each of the chunk's blocks stands in `events`
} EventDecoder;

// Returns false if the chunk is malformed, or names a stack or thread that the catalog lacks.
// The batch is valid until the decoder's next use.
bool event_chunk_decode(EventDecoder *decoder, const Chunk *chunk, const TapeCatalog *catalog,
                        TapeBatch *batch);
void event_decoder_free(EventDecoder *decoder);
