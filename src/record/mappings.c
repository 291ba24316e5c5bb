// The vm table. A mapping that loses a part ends, and what is left of it starts anew, with its
// stack.
#include "record/ledger.h"

typedef struct {
    uint64_t start, end;
} Range;

static void add(Collector *collector, Process *process, Region region) {
    region.block.time = collector->clock.time;
    ledger_allocate(collector, collector->history, TAPE_VM, process, &region.block, 1);
    regions_add(&process->regions, &region);
}

static void keep_part(Collector *collector, Process *process, Region region, Range part) {
    region.block.address = part.start;
    region.block.size = part.end - part.start;
    if (part.start < part.end)
        add(collector, process, region);
}

// Spares the mappings that were made after `since`.
static void cut_out(Collector *collector, const Reader *reader, Range whole, uint64_t since) {
    Process *process = reader->process;
    ARRAY_OF(Range) rest = {0};
    ARRAY_PUSH(rest, whole);
    while (rest.count > 0) {
        Range range = rest.items[--rest.count];
        Region *found = regions_find(&process->regions, range.start, range.end - range.start);
        if (!found)
            continue;
        const Region region = *found;
        uint64_t start = region.block.address, end = start + region.block.size;
        if (end < range.end)
            ARRAY_PUSH(rest, (Range){end, range.end});
        if (start > range.start)
            ARRAY_PUSH(rest, (Range){range.start, start});
        if (region.stamp > since)
            continue;
        ledger_end(collector, collector->history, TAPE_VM, &region.block, TAPE_FREE,
                   reader->thread);
        regions_remove(&process->regions, found);
        keep_part(collector, process, region, (Range){start, range.start});
        keep_part(collector, process, region, (Range){range.end, end});
    }
    free(rest.items);
}

bool mappings_change(Collector *collector, Reader *reader, const WireMapping *change) {
    uint32_t kind = change->kind & ~(uint32_t)WIRE_MAPPED_AS_BEFORE;
    if (kind >= WIRE_MAPPED_KINDS || change->address + change->size < change->address)
        return false;
    const Region *before = change->kind & WIRE_MAPPED_AS_BEFORE
                               ? regions_find(&reader->process->regions, change->address, 1)
                               : NULL;
    reader->mapping_kind = before && before->stamp <= change->since ? before->kind : kind;
    cut_out(collector, reader, (Range){change->address, change->address + change->size},
            change->since);
    return true;
}

bool mappings_add(Collector *collector, Reader *reader, const CensusBlock *block, uint64_t stamp) {
    Range range = {block->address, block->address + block->size};
    if (range.end <= range.start)
        return block->size == 0;
    cut_out(collector, reader, range, UINT64_MAX);
    Region region = {.block = *block, .stamp = stamp, .kind = reader->mapping_kind};
    region.block.thread =
        region.kind == WIRE_MAPPED_HEAP_COMMITTED && reader->heap
            ? lanes_find(collector, reader, LANE_OF_COMMITS, reader->heap->commit_name)
            : lanes_find(collector, reader, LANE_OF_MAPPINGS, region.kind);
    add(collector, reader->process, region);
    return true;
}
