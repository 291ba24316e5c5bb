// The tree of mappings, against an array with one entry for each address.
#include "record/regions.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum {
    ADDRESSES = 4096,
    LONGEST = 8
};

static uint64_t next_number(uint64_t *state, uint64_t limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (*state >> 33) % limit;
}

static void count_block(void *context, const CensusBlock *block) {
    *(uint64_t *)context += block->size;
}

static void finds_what_overlaps(void **unused) {
    (void)unused;
    static bool taken[ADDRESSES + LONGEST];
    Regions regions = {0};
    uint64_t state = 1, expected = 0, drained = 0;
    for (int step = 0; step < 100000; step++) {
        uint64_t address = next_number(&state, ADDRESSES), size = next_number(&state, LONGEST) + 1;
        bool overlaps = false;
        for (uint64_t at = address; at < address + size; at++)
            overlaps |= taken[at];
        Region *found = regions_find(&regions, address, size);
        assert_int_equal(found != NULL, overlaps);
        CensusBlock block = found ? found->block : (CensusBlock){.address = address, .size = size};
        assert_true(block.address < address + size && address < block.address + block.size);
        for (uint64_t at = block.address; at < block.address + block.size; at++)
            taken[at] = !found;
        expected += found ? -block.size : block.size;
        if (found)
            regions_remove(&regions, found);
        else
            regions_add(&regions, &(Region){.block = block});
    }
    regions_drain(&regions, count_block, &drained);
    assert_int_equal(drained, expected);
    assert_null(regions.tree);
}

static unsigned depth_of(const Region *node) {
    if (!node)
        return 0;
    unsigned lower = depth_of(node->lower), higher = depth_of(node->higher);
    return 1 + (lower > higher ? lower : higher);
}

static void stays_shallow_on_rising_addresses(void **unused) {
    (void)unused;
    for (uint64_t stride = 4096; stride <= 64 << 20; stride *= 4) {
        Regions regions = {0};
        for (uint64_t index = 0; index < 50000; index++)
            regions_add(&regions, &(Region){.block = {.address = index * stride, .size = 4096}});
        assert_in_range(depth_of(regions.tree), 16, 64);
        regions_drain(&regions, count_block, &(uint64_t){0});
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_what_overlaps),
                                       cmocka_unit_test(stays_shallow_on_rising_addresses)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
