// What a program says through <heaptape/annotate.h>: tags, and heaps of its own.
#include "record/ledger.h"

#include <string.h>

enum {
    MOST_TAGS_KEPT = 1024, // nested; deeper ones count as the last of these
    SPARE_HEAPS = 1024,
    MOST_NAMES = 1 << 16
};

#define OTHER_NAMES "(other)"

// A name built from a counter must not make the collector grow without end.
uint32_t annotations_name(Collector *collector, const char *name) {
    StringPool *names = &collector->annotations.names;
    uint32_t number = string_pool_find(names, name);
    if (number != 0)
        return number;
    if (names->texts.count >= MOST_NAMES)
        name = OTHER_NAMES;
    return string_pool_add(names, name, strlen(name));
}

void annotations_follow(Collector *collector, const Reader *reader) {
    ThreadTags *tags = reader->tags;
    size_t depth = MIN_OF(tags->depth, MOST_TAGS_KEPT);
    tags->current = depth > 0 ? tags->names.items[depth - 1] : 0;
    tags->lane = lanes_find(collector, reader, LANE_OF_HEAP, reader->heap ? reader->heap->name : 0);
}

void annotations_push_tag(Collector *collector, Reader *reader, const char *name) {
    if (reader->tags->depth++ >= MOST_TAGS_KEPT)
        return;
    reader->tags->names.count = reader->tags->depth - 1;
    ARRAY_PUSH(reader->tags->names, *name ? annotations_name(collector, name) : 0);
    annotations_follow(collector, reader);
}

void annotations_pop_tag(Collector *collector, Reader *reader) {
    // Its push may have come before the recording, or before a fork.
    reader->tags->depth -= reader->tags->depth > 0;
    annotations_follow(collector, reader);
}

static bool is_needed(const Process *process, const NamedHeap *heap) {
    for (size_t index = 0; heap->blocks.count == 0 && index < process->readers.count; index++)
        if (process->readers.items[index]->named_blocks == &heap->blocks)
            return true;
    return heap->blocks.count > 0;
}

static void free_heap(NamedHeap *heap) {
    live_table_free(&heap->blocks);
    free(heap);
}

// A program may name a heap for each request.
static void drop_empty_heaps(Process *process) {
    StringPool names = {0};
    for (size_t index = 0; index < process->heaps.count; index++) {
        NamedHeap *heap = process->heaps.items[index];
        if (is_needed(process, heap)) {
            process->heaps.items[names.texts.count] = heap;
            string_pool_keep(&names, process->heap_names.texts.items[index]);
        } else {
            free_heap(heap);
        }
    }
    string_pool_free(&process->heap_names);
    process->heap_names = names;
    process->heaps_kept = process->heaps.count = names.texts.count;
}

// Each heap keeps its own table even when names have run out, since their addresses may be equal.
static NamedHeap *find_heap(Collector *collector, Process *process, const char *name) {
    if (process->heaps.count > 2 * process->heaps_kept + SPARE_HEAPS)
        drop_empty_heaps(process);
    uint32_t number = string_pool_add(&process->heap_names, name, strlen(name));
    if (number > process->heaps.count) {
        NamedHeap *heap = memory_zeroed(1, sizeof *heap);
        heap->name = annotations_name(collector, *name ? name : "(unnamed)");
        live_table_init(&heap->blocks, collector->history, true, &collector->header->heartbeat);
        ARRAY_PUSH(process->heaps, heap);
    }
    return process->heaps.items[number - 1];
}

void annotations_use_heap(Collector *collector, Reader *reader, const char *name) {
    NamedHeap *heap = find_heap(collector, reader->process, name);
    reader->named_blocks = &heap->blocks;
    reader->named_lane = lanes_find(collector, reader, LANE_OF_HEAP, heap->name);
}

void annotations_reset_heap(Collector *collector, Reader *reader, const char *name) {
    NamedHeap *heap = find_heap(collector, reader->process, name);
    ledger_free_all(collector, &heap->blocks, reader->tags->lane);
    live_table_init(&heap->blocks, collector->history, true, &collector->header->heartbeat);
}

void annotations_forget_process(Process *process) {
    for (size_t index = 0; index < process->heaps.count; index++)
        free_heap(process->heaps.items[index]);
    free(process->heaps.items);
    process->heaps = (__typeof__(process->heaps)){0};
    string_pool_free(&process->heap_names);
    map_free(&process->lanes);
    heaps_forget_process(process);
}

void annotations_free(Annotations *annotations) {
    string_pool_free(&annotations->names);
}
