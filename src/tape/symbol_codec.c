// All numbers are varints. Strings are numbered from 1 across the tape; 0 is none.
//
//     part 0, strings   | size | bytes |
//     part 1, frames    | zigzag(frame - previous frame) | count | function | file | line | ...
//     part 2, failures  | module | size | reason |
#include "tape/symbol_codec.h"

#include "tape/catalog_codec.h"

#include <string.h>

enum {
    SYMBOL_STRINGS,
    SYMBOL_FRAMES,
    SYMBOL_FAILURES
};

static void put_string(SymbolEncoder *encoder, const char *text) {
    buffer_put_varint(&encoder->frames,
                      text ? string_pool_add(&encoder->strings, text, strlen(text)) : 0);
}

void symbol_encoder_add(SymbolEncoder *encoder, uint32_t frame, const TapeSymbol *symbols,
                        size_t count) {
    if (count == 0)
        return;
    buffer_put_varint(&encoder->frames, zigzag_encode((uint64_t)frame - encoder->previous_frame));
    encoder->previous_frame = frame;
    buffer_put_varint(&encoder->frames, count);
    for (size_t index = 0; index < count; index++) {
        put_string(encoder, symbols[index].function);
        put_string(encoder, symbols[index].file);
        buffer_put_varint(&encoder->frames, symbols[index].line);
    }
}

void symbol_encoder_add_failure(SymbolEncoder *encoder, uint32_t module, const char *reason) {
    buffer_put_varint(&encoder->failures, module);
    buffer_put_text(&encoder->failures, reason);
}

Chunk *symbol_encoder_take(SymbolEncoder *encoder) {
    if (encoder->frames.size == 0 && encoder->failures.size == 0)
        return NULL;
    Chunk *chunk = chunk_new(CHUNK_SYMBOLS, 0, 0);
    chunk->lasting = true;
    for (; encoder->strings_written < encoder->strings.texts.count; encoder->strings_written++)
        buffer_put_text(&chunk->parts[SYMBOL_STRINGS],
                        encoder->strings.texts.items[encoder->strings_written]);
    chunk->parts[SYMBOL_FRAMES] = encoder->frames;
    chunk->parts[SYMBOL_FAILURES] = encoder->failures;
    encoder->frames = encoder->failures = (Buffer){0};
    encoder->previous_frame = 0;
    return chunk;
}

void symbol_encoder_free(SymbolEncoder *encoder) {
    string_pool_free(&encoder->strings);
    buffer_free(&encoder->frames);
    buffer_free(&encoder->failures);
}

static const char *read_string(Cursor *input, const SymbolStrings *strings) {
    uint64_t number = cursor_varint(input);
    input->failed |= number > strings->count;
    return number == 0 || input->failed ? NULL : strings->items[number - 1];
}

static bool read_frames(Cursor input, const SymbolStrings *strings, TapeCatalog *catalog) {
    for (uint64_t frame = 0; cursor_left(&input) > 0;) {
        frame += zigzag_decode(cursor_varint(&input));
        uint64_t count = cursor_varint(&input);
        size_t first = catalog->symbols.count;
        if (frame < TAPE_FIRST_FRAME || frame >= catalog->frames.count ||
            count >= TAPE_NONE - first)
            return false;
        for (uint64_t index = 0; index < count && !input.failed; index++) {
            TapeSymbol symbol = {.function = read_string(&input, strings)};
            symbol.file = read_string(&input, strings);
            symbol.line = (uint32_t)cursor_varint(&input);
            ARRAY_PUSH(catalog->symbols, symbol);
        }
        if (input.failed)
            return false;
        catalog->frames.items[frame].first_symbol = (uint32_t)first;
        catalog->frames.items[frame].symbol_count = (uint32_t)count;
    }
    return true;
}

static bool read_failures(Cursor input, TapeCatalog *catalog) {
    while (cursor_left(&input) > 0) {
        uint64_t module = cursor_varint(&input);
        const char *reason = catalog_read_text(&input, catalog);
        if (input.failed || module >= catalog->modules.count)
            return false;
        catalog->modules.items[module].no_symbols = reason;
    }
    return true;
}

bool symbol_chunk_decode(const Chunk *chunk, SymbolStrings *strings, TapeCatalog *catalog) {
    Cursor texts = chunk_part(chunk, SYMBOL_STRINGS);
    while (cursor_left(&texts) > 0 && !texts.failed)
        ARRAY_PUSH(*strings, catalog_read_text(&texts, catalog));
    return !texts.failed && read_frames(chunk_part(chunk, SYMBOL_FRAMES), strings, catalog) &&
           read_failures(chunk_part(chunk, SYMBOL_FAILURES), catalog);
}
