#include "record/regions.h"

#include "base/memory.h"

#include <search.h>

// Ranges that overlap count as equal.
static int compare(const void *left, const void *right) {
    const CensusBlock *one = &((const Region *)left)->block,
                      *other = &((const Region *)right)->block;
    return (one->address >= other->address + other->size) -
           (one->address + one->size <= other->address);
}

void regions_add(Regions *regions, const Region *region) {
    Region *added = memory_zeroed(1, sizeof *added);
    *added = (Region){region->block, region->stamp, region->kind, regions->newest, NULL};
    *(regions->newest ? &regions->newest->newer : &regions->oldest) = added;
    regions->newest = added;
    if (!tsearch(added, &regions->tree, compare))
        memory_exhausted();
}

void regions_remove(Regions *regions, Region *region) {
    tdelete(region, &regions->tree, compare);
    *(region->older ? &region->older->newer : &regions->oldest) = region->newer;
    *(region->newer ? &region->newer->older : &regions->newest) = region->older;
    free(region);
}

Region *regions_find(const Regions *regions, uint64_t address, uint64_t size) {
    Region range = {.block = {.address = address, .size = size}};
    Region **found = size > 0 ? tfind(&range, &regions->tree, compare) : NULL;
    return found ? *found : NULL;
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
