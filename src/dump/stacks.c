#include "dump/stacks.h"

#include "symbols/range_index.h"

typedef struct {
    const Dump *dump;
    TapeCatalog *catalog;
    Map frames[2]; // by address: return addresses, and exact ones
    Map nodes;     // by parent and frame
    ARRAY_OF(uint32_t) exact;
    RangeIndex modules;
} Builder;

static const DumpModule *module_at(Builder *builder, uint64_t address) {
    const Range *range = range_index_find(&builder->modules, address);
    return range ? &builder->dump->modules.items[range->value] : NULL;
}

// Symbols are looked up one byte before a frame's offset, as befits a return address.
static uint32_t find_frame(Builder *builder, DumpFrame frame) {
    uint32_t index = map_get(&builder->frames[frame.is_exact], frame.address);
    if (index != 0)
        return index;
    const Dump *dump = builder->dump;
    const DumpModule *module = module_at(builder, frame.address);
    index = (uint32_t)builder->catalog->frames.count;
    ARRAY_PUSH(
        builder->catalog->frames,
        (TapeFrame){.offset = frame.address + frame.is_exact - (module ? module->bias : 0),
                    .module = module ? (uint32_t)(module - dump->modules.items) : TAPE_NONE});
    if (frame.is_exact)
        ARRAY_PUSH(builder->exact, index);
    map_set(&builder->frames[frame.is_exact], frame.address, index);
    return index;
}

static uint32_t find_node(Builder *builder, uint32_t parent, uint32_t frame) {
    uint64_t key = (uint64_t)parent << 32 | frame;
    if (map_get(&builder->nodes, key) == 0) {
        map_set(&builder->nodes, key, (uint32_t)builder->catalog->stacks.count);
        ARRAY_PUSH(builder->catalog->stacks, (TapeStack){parent, frame});
    }
    return map_get(&builder->nodes, key);
}

static bool is_in_agent(Builder *builder, uint64_t address) {
    const DumpModule *module = module_at(builder, address);
    return module && dump_module_is_agent(module);
}

// As on a tape, the agent's calls are left out; but not one that the thread itself is in.
static uint32_t add_stack(Builder *builder, const DumpThread *thread) {
    uint32_t stack = 0;
    if (thread->end != DUMP_STACK_WHOLE)
        stack = find_node(builder, 0,
                          thread->end == DUMP_STACK_CUT ? TAPE_FRAME_CUT : TAPE_FRAME_UNFINISHED);
    for (size_t depth = thread->frames.count; depth-- > 0;)
        if (depth == 0 || !is_in_agent(builder, thread->frames.items[depth].address))
            stack = find_node(builder, stack, find_frame(builder, thread->frames.items[depth]));
    return stack;
}

void dump_stacks_resolve(DumpStacks *stacks, const Dump *dump, const SymbolSearch *search,
                         ResymbolizeProgress progress) {
    TapeCatalog *catalog = &stacks->catalog;
    tape_catalog_init(catalog);
    Builder builder = {.dump = dump, .catalog = catalog};
    for (size_t index = 0; index < dump->modules.count; index++) {
        const DumpModule *module = &dump->modules.items[index];
        ARRAY_PUSH(catalog->modules, module->file);
        range_index_add(&builder.modules, module->start, module->end, index);
    }
    stacks->stacks = memory_zeroed(dump->threads.count + 1, sizeof *stacks->stacks);
    for (size_t index = 0; index < dump->threads.count; index++)
        stacks->stacks[index] = add_stack(&builder, &dump->threads.items[index]);
    stacks->outcomes = resymbolize(catalog, search, progress);
    for (size_t index = 0; index < builder.exact.count; index++)
        catalog->frames.items[builder.exact.items[index]].offset--;
    for (size_t index = 0; index < COUNT_OF(builder.frames); index++)
        map_free(&builder.frames[index]);
    map_free(&builder.nodes);
    range_index_free(&builder.modules);
    free(builder.exact.items);
}

void dump_stacks_free(DumpStacks *stacks) {
    resymbolize_free(stacks->outcomes, stacks->catalog.modules.count);
    tape_catalog_free(&stacks->catalog);
    free(stacks->stacks);
}
