// Numbers the lanes of each thread, and weighs samples.
#include "record/state.h"

#include <math.h>

enum {
    WEIGHT_BITS = 6 // that are significant, so that there are few lanes
};

static TapeThread describe(const Collector *collector, const Reader *reader, LaneKind kind,
                           uint32_t value) {
    static const char *const mapped[WIRE_MAPPED_KINDS] = {
        [WIRE_MAPPED_ANONYMOUS] = "anonymous",
        [WIRE_MAPPED_ALLOCATOR] = "allocator",
        [WIRE_MAPPED_FILE] = "file",
        [WIRE_MAPPED_SHARED] = "shared",
        [WIRE_MAPPED_STACK] = "stack",
        [WIRE_MAPPED_RESERVED] = "reserved",
        [WIRE_MAPPED_COMMITTED] = "committed",
        [WIRE_MAPPED_HEAP_RESERVED] = "allocator (reserved)",
        [WIRE_MAPPED_HEAP_COMMITTED] = "allocator"};
    const StringPool *names = &collector->annotations.names;
    if (kind == LANE_OF_MAPPINGS)
        return (TapeThread){.heap = mapped[value], .table = TAPE_VM};
    if (kind == LANE_OF_SAMPLES)
        return (TapeThread){.heap =
                                reader->heap ? string_pool_text(names, reader->heap->name) : NULL,
                            .copies = value};
    return (TapeThread){.heap = string_pool_text(names, value),
                        .table = kind == LANE_OF_COMMITS ? TAPE_VM : TAPE_HEAP};
}

uint32_t lanes_find(Collector *collector, const Reader *reader, LaneKind kind, uint32_t value) {
    uint32_t tag = reader->tags->current;
    uint64_t variant = (uint64_t)tag << 34 | (uint64_t)kind << 32 | value;
    if (variant == 0)
        return reader->thread;
    Map *variants = &collector->lane_variants;
    if (map_get(variants, variant) == 0)
        map_set(variants, variant, (uint32_t)variants->count + 1);
    // The lane of a thread's other blocks tells its system heaps apart.
    uint32_t owner = kind == LANE_OF_SAMPLES ? reader->tags->lane : reader->thread;
    uint64_t key = (uint64_t)owner << 32 | map_get(variants, variant);
    uint32_t lane = map_get(&reader->process->lanes, key);
    if (lane == 0) {
        TapeThread entry = describe(collector, reader, kind, value);
        entry.base = reader->thread;
        entry.tag = string_pool_text(&collector->annotations.names, tag);
        lane = tape_writer_add_lane(collector->writer, &entry);
        map_set(&reader->process->lanes, key, lane);
    }
    return lane;
}

// A sample stands for 1 / its chance blocks. That is rounded up or down so that the mean is right;
// steps of the golden ratio do so more evenly than chance would.
uint32_t lanes_weigh_sample(Collector *collector, uint64_t size) {
    double weight =
        -1 / expm1(-(double)MAX_OF(size, 1) / (double)collector->options->sample_interval);
    double step = MAX_OF(ldexp(1, ilogb(weight) + 1 - WEIGHT_BITS), 1);
    collector->rounding += 0x9e3779b97f4a7c15U;
    return (uint32_t)(floor(weight / step + ldexp((double)(collector->rounding >> 32), -32)) *
                      step);
}
