#include "base/buffer.h"

#include "base/memory.h"

#include <string.h>

uint8_t *buffer_reserve(Buffer *buffer, size_t extra) {
    if (!buffer->bytes || extra > buffer->capacity - buffer->size)
        buffer->bytes = memory_grow(buffer->bytes, &buffer->capacity, buffer->size + extra, 1);
    return buffer->bytes + buffer->size;
}

void buffer_put(Buffer *buffer, const void *bytes, size_t size) {
    if (size == 0)
        return;
    memcpy(buffer_reserve(buffer, size), bytes, size);
    buffer->size += size;
}

void buffer_append(Buffer *buffer, const char *text) {
    buffer_put(buffer, text, strlen(text));
}

void buffer_put_varint(Buffer *buffer, uint64_t value) {
    uint8_t *end = varint_write(buffer_reserve(buffer, VARINT_MAX_BYTES), value);
    buffer->size = (size_t)(end - buffer->bytes);
}

void buffer_put_sized(Buffer *buffer, const void *bytes, size_t size) {
    buffer_put_varint(buffer, size);
    buffer_put(buffer, bytes, size);
}

void buffer_put_text(Buffer *buffer, const char *text) {
    buffer_put_sized(buffer, text, text ? strlen(text) : 0);
}

void buffer_free(Buffer *buffer) {
    free(buffer->bytes);
    *buffer = (Buffer){0};
}

Cursor cursor_take(Cursor *cursor, uint64_t size) {
    if (size > cursor_left(cursor)) {
        cursor->failed = true;
        cursor->next = cursor->end;
        return (Cursor){cursor->end, cursor->end, true};
    }
    Cursor part = cursor_over(cursor->next, (size_t)size);
    cursor->next = part.end;
    return part;
}

Cursor cursor_sized(Cursor *cursor) {
    return cursor_take(cursor, cursor_varint(cursor));
}
