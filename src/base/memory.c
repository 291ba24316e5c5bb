#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    LARGE_BLOCK = 4 << 20
};

static void (*exhaustion_handler)(void), (*large_block_handler)(void *block);

void memory_on_large_block(void (*handler)(void *block)) {
    large_block_handler = handler;
}

MemoryHandler *memory_on_exhaustion(MemoryHandler *handler) {
    MemoryHandler *last = exhaustion_handler;
    exhaustion_handler = handler;
    return last;
}

void memory_exhausted(void) {
    if (exhaustion_handler)
        exhaustion_handler();
    abort();
}

static void *checked(void *memory, size_t size) {
    if (!memory)
        memory_exhausted();
    if (size >= LARGE_BLOCK && large_block_handler)
        large_block_handler(memory);
    return memory;
}

void *memory_zeroed(size_t count, size_t item_size) {
    return checked(calloc(count ? count : 1, item_size), count * item_size);
}

void *memory_resize(void *items, size_t count, size_t item_size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, item_size, &bytes))
        memory_exhausted();
    return checked(realloc(items, bytes ? bytes : 1), bytes);
}

char *memory_copy_text(const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(memory_resize(NULL, size, 1), text, size);
}

char *memory_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t size = length < 0 ? 1 : (size_t)length + 1;
    char *text = memory_zeroed(size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void *memory_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    size_t doubled = *capacity < 8 ? 16 : *capacity * 2;
    *capacity = MAX_OF(doubled, needed);
    return memory_resize(items, *capacity, item_size);
}
