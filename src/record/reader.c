#include "record/reader.h"

#include "record/arena.h"

#include <string.h>

enum {
    WORDS_PER_LINE = 8,
    PARTS_TO_WAKE = 4,
    WORDS_TO_GIVE = 4096 // at once, so that the writer's core can keep the line that says so
};

Reader *reader_new(WireRing *ring, uint32_t index) {
    Reader *reader = memory_zeroed(1, sizeof *reader);
    reader->ring = ring;
    reader->index = index;
    reader->next = reader->pause = reader->end = ring->words;
    reader->thread = TAPE_NONE;
    ARRAY_PUSH(reader->steps, (StackStep){0});
    return reader;
}

static void drop_tags(Reader *reader) {
    if (reader->tags && --reader->tags->users == 0) {
        free(reader->tags->names.items);
        free(reader->tags);
    }
}

void reader_set_thread(Reader *reader, uint32_t thread, const Reader *twin) {
    drop_tags(reader);
    reader->tags = twin ? twin->tags : memory_zeroed(1, sizeof *reader->tags);
    if (reader->tags->users++ == 0)
        reader->tags->lane = thread;
    reader->thread = thread;
    reader->depth = reader->resize_count = 0;
    reader->named_blocks = NULL;
    reader->heap = NULL;
}

void reader_free(Reader *reader) {
    free(reader->steps.items);
    drop_tags(reader);
    free(reader);
}

static uint32_t position(const Reader *reader) {
    return (uint32_t)(reader->next - reader->ring->words);
}

bool reader_begin_round(Reader *reader) {
    uint32_t head = atomic_load_explicit(&reader->ring->head, memory_order_acquire);
    if (head < WIRE_RING_WORDS)
        reader->head = head;
    else
        reader->broken = true;
    reader->pause = reader->next;
    return position(reader) != reader->head || reader->broken;
}

void reader_give_room(Reader *reader) {
    WireRing *ring = reader->ring;
    if (reader->last_given == position(reader))
        return;
    ring->tail = reader->last_given = position(reader);
    if (ring->waiting && atomic_exchange(&ring->waiting, 0))
        arena_wake_writer(ring);
}

// A writer that waits is woken only for a good part of its ring: each switch empties caches.
static void give_some_room(Reader *reader) {
    uint32_t at = position(reader);
    if (at - reader->last_given >= MAX_OF(reader->used_words / PARTS_TO_WAKE, WORDS_TO_GIVE))
        reader_give_room(reader);
}

bool reader_continue(Reader *reader) {
    const uint64_t *words = reader->ring->words;
    reader->used_words = MAX_OF(reader->used_words, position(reader));
    if (position(reader) > reader->head && *reader->next == WIRE_WRAP)
        reader->next = words;
    if (reader->broken)
        reader->next = words + reader->head;
    uint32_t at = position(reader);
    give_some_room(reader);
    uint32_t end = at <= reader->head ? reader->head : WIRE_RING_WORDS - 1;
    reader->end = words + end;
    reader->pause = words + MIN_OF(end, at + READER_WORDS_BETWEEN_PAUSES);
    // The lines come from the writer's core. These are for the time after the next pause.
    for (uint32_t word = at + READER_WORDS_BETWEEN_PAUSES;
         word < MIN_OF(end, at + 2 * READER_WORDS_BETWEEN_PAUSES); word += WORDS_PER_LINE)
        __builtin_prefetch(words + word);
    reader->broken |= at == end && at != reader->head;
    return at < end;
}

bool reader_is_drained(const Reader *reader) {
    return reader->broken || position(reader) == reader->ring->head;
}

uint32_t reader_peek_process(const Reader *reader) {
    // Both of the messages that can come first begin with the key.
    uint32_t key = 0;
    if (position(reader) == 0 && !reader_is_drained(reader))
        memcpy(&key, reader->next + 2, sizeof key);
    return key;
}
