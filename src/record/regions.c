#include "record/regions.h"

#include "base/memory.h"

// The tree is a treap, since tsearch is not balanced in every C library. A parent outranks its
// children, and ranks are as good as random.
static uint64_t rank_of(const Region *region) {
    uint64_t rank = region->block.address * 0x9e3779b97f4a7c15U;
    return (rank ^ rank >> 32) * 0xd6e8feb86659fd93U;
}

static Region **toward(Region *node, uint64_t address) {
    return address < node->block.address ? &node->lower : &node->higher;
}

static void insert(Region **place, Region *added) {
    uint64_t address = added->block.address;
    while (*place && rank_of(*place) > rank_of(added))
        place = toward(*place, address);
    Region **lower = &added->lower, **higher = &added->higher;
    for (Region *node = *place; node;) {
        Region ***side = address < node->block.address ? &higher : &lower;
        **side = node;
        *side = toward(node, address);
        node = **side;
    }
    *lower = *higher = NULL;
    *place = added;
}

static void extract(Region **place, const Region *region) {
    while (*place != region)
        place = toward(*place, region->block.address);
    Region *lower = region->lower, *higher = region->higher;
    while (lower && higher) {
        Region **next = rank_of(lower) > rank_of(higher) ? &lower : &higher;
        *place = *next;
        place = toward(*next, region->block.address);
        *next = *place;
    }
    *place = lower ? lower : higher;
}

void regions_add(Regions *regions, const Region *region) {
    Region *added = memory_zeroed(1, sizeof *added);
    *added = (Region){region->block, region->stamp, region->kind, .older = regions->newest};
    *(regions->newest ? &regions->newest->newer : &regions->oldest) = added;
    regions->newest = added;
    insert(&regions->tree, added);
}

void regions_remove(Regions *regions, Region *region) {
    extract(&regions->tree, region);
    *(region->older ? &region->older->newer : &regions->oldest) = region->newer;
    *(region->newer ? &region->newer->older : &regions->newest) = region->older;
    free(region);
}

Region *regions_find(const Regions *regions, uint64_t address, uint64_t size) {
    Region *node = size > 0 ? regions->tree : NULL;
    while (node && (address >= node->block.address + node->block.size ||
                    address + size <= node->block.address))
        node = *toward(node, address);
    return node;
}

void regions_visit(const Regions *regions, CensusVisitor *visit, void *context) {
    for (const Region *region = regions->oldest; region; region = region->newer)
        visit(context, &region->block);
}

void regions_drain(Regions *regions, CensusVisitor *visit, void *context) {
    regions_visit(regions, visit, context);
    for (Region *region = regions->oldest, *next; region; region = next) {
        next = region->newer;
        regions_remove(regions, region);
    }
}
