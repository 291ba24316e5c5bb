// The heaps of a system that has several. Each has a table of its own, so destroying one costs only
// as much as it has blocks.
#include "record/ledger.h"

#include <inttypes.h>

static void set_name(Collector *collector, SystemHeap *heap, const char *name) {
    char *commit_name = memory_format(TAPE_COMMITS_OF_HEAP, name);
    heap->name = annotations_name(collector, name);
    heap->commit_name = annotations_name(collector, commit_name);
    free(commit_name);
}

// Heaps are counted for each creator, so that two runs mostly agree in their names.
static void name_after(Collector *collector, SystemHeaps *heaps, SystemHeap *heap,
                       const char *creator) {
    uint32_t key = annotations_name(collector, creator), number = map_get(&heaps->created, key) + 1;
    map_set(&heaps->created, key, number);
    char *name = memory_format("%s heap %" PRIu32, creator, number);
    set_name(collector, heap, name);
    free(name);
}

static SystemHeap *add(Collector *collector, Process *process, const WireHeap *news) {
    SystemHeap *heap = memory_zeroed(1, sizeof *heap);
    ARRAY_PUSH(process->system_heaps.all, heap);
    map_set(&process->system_heaps.by_handle, news->handle,
            (uint32_t)process->system_heaps.all.count);
    if (news->news == WIRE_HEAP_IS_DEFAULT) {
        heap->blocks = &process->blocks;
        set_name(collector, heap, "process heap");
    } else {
        heap->blocks = memory_zeroed(1, sizeof *heap->blocks);
        live_table_init(heap->blocks, collector->history, true, &collector->header->heartbeat);
    }
    return heap;
}

bool heaps_apply(Collector *collector, Reader *reader, const WireHeap *news, const char *creator) {
    Process *process = reader->process;
    SystemHeaps *heaps = &process->system_heaps;
    uint32_t number = map_get(&heaps->by_handle, news->handle);
    SystemHeap *heap = number ? heaps->all.items[number - 1] : add(collector, process, news);
    bool is_new = news->news == WIRE_HEAP_CREATED;
    if (is_new || heap->name == 0)
        name_after(collector, heaps, heap, is_new ? creator : "older");
    reader->heap = heap;
    reader->blocks = heap->blocks;
    annotations_follow(collector, reader);
    // Other threads may have named an earlier heap with this handle last.
    for (size_t index = 0; is_new && index < process->readers.count; index++)
        if (process->readers.items[index]->heap == heap)
            annotations_follow(collector, process->readers.items[index]);
    if (news->news == WIRE_HEAP_DESTROYED) {
        ledger_free_all(collector, heap->blocks, reader->tags->lane);
        live_table_init(heap->blocks, collector->history, true, &collector->header->heartbeat);
    }
    return news->news <= WIRE_HEAP_DESTROYED;
}

void heaps_forget_process(Process *process) {
    SystemHeaps *heaps = &process->system_heaps;
    for (size_t index = 0; index < heaps->all.count; index++) {
        if (heaps->all.items[index]->blocks != &process->blocks) {
            live_table_free(heaps->all.items[index]->blocks);
            free(heaps->all.items[index]->blocks);
        }
        free(heaps->all.items[index]);
    }
    free(heaps->all.items);
    map_free(&heaps->by_handle);
    map_free(&heaps->created);
    *heaps = (SystemHeaps){0};
}
