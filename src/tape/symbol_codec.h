// Writes and reads the chunks that give frames their functions, files and lines.
#pragma once

#include "base/buffer.h"
#include "tape/catalog.h"
#include "tape/chunk.h"

// Zero is ready for use. A tape has one encoder, since each string is written only once.
typedef struct {
    StringPool strings;
    size_t strings_written;
    uint32_t previous_frame;
    Buffer frames, failures;
} SymbolEncoder;

void symbol_encoder_add(SymbolEncoder *encoder, uint32_t frame, const TapeSymbol *symbols,
                        size_t count);
// Says why a module has no symbols.
void symbol_encoder_add_failure(SymbolEncoder *encoder, uint32_t module, const char *reason);
// Moves what was added into a chunk, or returns NULL if nothing was. The chunk must follow those
// that define its frames and modules.
Chunk *symbol_encoder_take(SymbolEncoder *encoder);
void symbol_encoder_free(SymbolEncoder *encoder);

// The strings of earlier symbol chunks. Zero is ready for use; free `items` afterwards.
typedef ARRAY_OF(const char *) SymbolStrings;

// Returns false if the chunk is malformed.
bool symbol_chunk_decode(const Chunk *chunk, SymbolStrings *strings, TapeCatalog *catalog);
