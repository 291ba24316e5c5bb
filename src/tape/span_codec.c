#include "tape/span_codec.h"

enum {
    HEAD,
    ENDS,
    LANES,
    STACKS,
    LENGTHS,
    SIZES,
    DETAILS,
    PARTS
};

void span_encode(SpanEncoder *encoder, TapeTable table, const TapeSpan *span) {
    if (!encoder->chunk)
        encoder->chunk = chunk_new(CHUNK_SPANS, TAPE_NEVER, 0);
    Chunk *chunk = encoder->chunk;
    chunk->from = MIN_OF(chunk->from, tape_span_start(span));
    chunk->to = MAX_OF(chunk->to, span->end);
    buffer_put_varint(&chunk->parts[ENDS], zigzag_encode(span->end - encoder->previous_end));
    buffer_put_varint(&chunk->parts[LANES], span->thread);
    buffer_put_varint(&chunk->parts[STACKS], span->stack);
    buffer_put_varint(&chunk->parts[LENGTHS], span->length);
    if (table != TAPE_BLOCKED)
        buffer_put_varint(&chunk->parts[SIZES], span->size);
    buffer_put_varint(&chunk->parts[DETAILS], span->detail);
    encoder->previous_end = span->end;
    encoder->count++;
}

Chunk *span_encoder_take(SpanEncoder *encoder, TapeTable table) {
    Chunk *chunk = encoder->chunk;
    if (chunk) {
        buffer_put_varint(&chunk->parts[HEAD], table);
        buffer_put_varint(&chunk->parts[HEAD], encoder->count);
    }
    *encoder = (SpanEncoder){0};
    return chunk;
}

bool span_chunk_head(const Chunk *chunk, uint64_t *table, uint64_t *count) {
    Cursor head = chunk_part(chunk, HEAD);
    *table = cursor_varint(&head);
    *count = cursor_varint(&head);
    return !head.failed && *table >= TAPE_BLOCK_TABLES && *count <= SPANS_PER_CHUNK;
}

bool span_chunk_decode(const Chunk *chunk, const TapeCatalog *catalog, TapeSpans *spans) {
    uint64_t table, count, end = 0;
    if (!span_chunk_head(chunk, &table, &count))
        return false;
    Cursor parts[PARTS];
    for (size_t part = 0; part < PARTS; part++)
        parts[part] = chunk_part(chunk, part);
    ARRAY_RESERVE(*spans, count);
    for (spans->count = 0; spans->count < count; spans->count++) {
        TapeSpan *span = &spans->items[spans->count];
        span->end = end += zigzag_decode(cursor_varint(&parts[ENDS]));
        uint64_t lane = cursor_varint(&parts[LANES]), stack = cursor_varint(&parts[STACKS]);
        span->thread = (uint32_t)lane;
        span->stack = (uint32_t)stack;
        span->length = cursor_varint(&parts[LENGTHS]);
        span->size = table == TAPE_BLOCKED ? span->length : cursor_varint(&parts[SIZES]);
        span->detail = cursor_varint(&parts[DETAILS]);
        if (lane >= catalog->threads.count || stack >= catalog->stacks.count || end > chunk->to ||
            tape_span_start(span) < chunk->from)
            return false;
    }
    for (size_t part = 0; part < PARTS; part++)
        if (parts[part].failed)
            return false;
    return true;
}
