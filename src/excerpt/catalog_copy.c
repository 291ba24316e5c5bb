#include "excerpt/catalog_copy.h"

#include "tape/sink.h"

enum {
    SYMBOL_FLUSH_SIZE = 1 << 20
};

void catalog_copy_begin(CatalogCopy *copy, const TapeCatalog *from, TapeWriter *writer,
                        uint64_t end) {
    *copy = (CatalogCopy){.from = from,
                          .writer = writer,
                          .end = end,
                          .modules = memory_zeroed(from->modules.count, sizeof(uint32_t)),
                          .frames = memory_zeroed(from->frames.count, sizeof(uint32_t)),
                          .stacks = memory_zeroed(from->stacks.count, sizeof(uint32_t)),
                          .processes = memory_zeroed(from->processes.count, sizeof(uint32_t)),
                          .threads = memory_zeroed(from->threads.count, sizeof(uint32_t))};
    copy->stacks[0] = 1;
    for (uint32_t frame = 0; frame < TAPE_FIRST_FRAME; frame++)
        copy->frames[frame] = frame + 1;
    for (size_t index = 0; index < from->warnings.count; index++)
        tape_writer_warn(writer, from->warnings.items[index]);
}

static void flush_symbols(CatalogCopy *copy) {
    tape_writer_flush(copy->writer, 0);
    tape_sink_put(tape_writer_sink(copy->writer), symbol_encoder_take(&copy->symbols));
}

void catalog_copy_end(CatalogCopy *copy) {
    flush_symbols(copy);
    symbol_encoder_free(&copy->symbols);
    uint32_t *arrays[] = {copy->modules,   copy->frames,  copy->stacks,
                          copy->processes, copy->threads, copy->path.items};
    for (size_t index = 0; index < COUNT_OF(arrays); index++)
        free(arrays[index]);
}

uint32_t catalog_copy_process(CatalogCopy *copy, uint32_t process) {
    if (copy->processes[process] == 0) {
        TapeProcess entry = copy->from->processes.items[process];
        entry.parent = entry.parent == TAPE_NONE ? TAPE_NONE : copy->processes[entry.parent] - 1;
        uint32_t index = tape_writer_add_process(copy->writer, &entry);
        if (entry.end <= copy->end)
            tape_writer_end_process(copy->writer, index, entry.end);
        copy->processes[process] = index + 1;
    }
    return copy->processes[process] - 1;
}

static uint32_t copy_base(CatalogCopy *copy, uint32_t thread) {
    if (copy->threads[thread] == 0) {
        TapeThread entry = copy->from->threads.items[thread];
        entry.process = catalog_copy_process(copy, entry.process);
        copy->threads[thread] = tape_writer_add_thread(copy->writer, &entry) + 1;
    }
    return copy->threads[thread] - 1;
}

uint32_t catalog_copy_thread(CatalogCopy *copy, uint32_t thread) {
    if (copy->threads[thread] == 0 && copy->from->threads.items[thread].is_lane) {
        TapeThread lane = copy->from->threads.items[thread];
        lane.base = copy_base(copy, lane.base);
        if (lane.labels.waker != 0)
            lane.labels.waker = copy_base(copy, lane.labels.waker - 1) + 1;
        lane.labels.waker_stack = catalog_copy_stack(copy, lane.labels.waker_stack);
        copy->threads[thread] = tape_writer_add_lane(copy->writer, &lane) + 1;
    }
    return copy_base(copy, thread);
}

static uint32_t copy_module(CatalogCopy *copy, uint32_t module) {
    if (module == TAPE_NONE)
        return TAPE_NONE;
    if (copy->modules[module] == 0) {
        const TapeModule *entry = &copy->from->modules.items[module];
        uint32_t index = tape_writer_add_module(copy->writer, entry);
        if (entry->no_symbols)
            symbol_encoder_add_failure(&copy->symbols, index, entry->no_symbols);
        copy->modules[module] = index + 1;
    }
    return copy->modules[module] - 1;
}

static uint32_t copy_frame(CatalogCopy *copy, uint32_t frame) {
    if (copy->frames[frame] == 0) {
        const TapeFrame *entry = &copy->from->frames.items[frame];
        uint32_t index =
            tape_writer_add_frame(copy->writer, copy_module(copy, entry->module), entry->offset);
        if (entry->symbol_count > 0)
            symbol_encoder_add(&copy->symbols, index,
                               &copy->from->symbols.items[entry->first_symbol],
                               entry->symbol_count);
        if (copy->symbols.frames.size > SYMBOL_FLUSH_SIZE)
            flush_symbols(copy);
        copy->frames[frame] = index + 1;
    }
    return copy->frames[frame] - 1;
}

uint32_t catalog_copy_stack(CatalogCopy *copy, uint32_t stack) {
    const TapeStack *stacks = copy->from->stacks.items;
    for (uint32_t outer = stack; copy->stacks[outer] == 0; outer = stacks[outer].parent)
        ARRAY_PUSH(copy->path, outer);
    while (copy->path.count > 0) {
        uint32_t next = copy->path.items[--copy->path.count];
        copy->stacks[next] =
            1 + tape_writer_add_stack(copy->writer, copy->stacks[stacks[next].parent] - 1,
                                      copy_frame(copy, stacks[next].frame));
    }
    return copy->stacks[stack] - 1;
}

uint64_t catalog_copy_block(CatalogCopy *copy, TapeTable table, const CensusBlock *block) {
    TapeEvent event = {.size = block->size, .time = block->time};
    event.stack = catalog_copy_stack(copy, block->stack);
    event.thread = catalog_copy_thread(copy, block->thread);
    return tape_writer_allocate(copy->writer, table, &event, block->address);
}
