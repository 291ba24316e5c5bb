// The table of live blocks, and the census that copies it, against a plain array.
#include "base_support.h"

#include "base/memory.h"
#include "record/live_table.h"

typedef struct {
    CensusBlock *blocks; // by number; an address of 0 is not live
    size_t count, visited;
    CensusBlock previous;
    bool numbered;
} Model;

// The stack serves as the block's number.
static CensusBlock random_block(uint64_t *seed, uint32_t number, bool numbered) {
    uint64_t address = (number + UINT64_C(1)) * (number % 5 ? 48 : UINT64_C(48) << 20) + number % 5;
    return (CensusBlock){.address = address,
                         .size = random_bits(seed, number % 50 ? 12 : 64),
                         .time = random_bits(seed, 46),
                         .note = numbered ? number + 1 : 0,
                         .stack = number,
                         .thread = (uint32_t)random_bits(seed, 32)};
}

static void compare(void *context, const CensusBlock *block) {
    Model *model = context;
    assert_true(block->stack < model->count);
    assert_memory_equal(block, &model->blocks[block->stack], sizeof *block);
    model->visited++;
}

static void compare_by_age(void *context, const CensusBlock *block) {
    Model *model = context;
    compare(model, block);
    assert_true(block->time > model->previous.time ||
                (block->time == model->previous.time && block->address > model->previous.address));
    model->previous = *block;
}

static void compare_drained(void *context, const CensusBlock *block) {
    Model *model = context;
    compare(model, block);
    assert_true(!model->numbered || block->note > model->previous.note);
    model->previous = *block;
}

static size_t fill(LiveTable *table, Model *model, uint64_t seed) {
    size_t live = 0;
    for (uint32_t number = 0; number < model->count; number++) {
        CensusBlock *block = &model->blocks[number];
        *block = random_block(&seed, number, model->numbered);
        LivePlace place = live_table_find(table, model->numbered, block->address);
        assert_null(place.slot);
        live_table_add(table, model->numbered, place.home, block);
        live++;
        block = &model->blocks[number - random_bits(&seed, 24) % (number + 1)];
        if (block->address == 0 || number % 3 == 0)
            continue;
        place = live_table_find(table, model->numbered, block->address);
        CensusBlock found = live_table_read(table, model->numbered, place.slot);
        assert_memory_equal(&found, block, sizeof found);
        live_table_remove(table, place);
        block->address = 0;
        live--;
    }
    return live;
}

static void check_table(size_t count, bool numbered) {
    _Atomic uint32_t pulse = 0;
    LiveTable table;
    live_table_init(&table, numbered, count < 1000, &pulse);
    Model model = {memory_zeroed(count, sizeof(CensusBlock)), count, .numbered = numbered};
    size_t live = fill(&table, &model, count);
    assert_int_equal(table.count, live);

    Census census = {0};
    live_table_visit(&table, census_take, &census);
    census_drain_in_order(&census, compare_by_age, &model);
    assert_int_equal(model.visited, live);

    model.previous = (CensusBlock){0};
    live_table_drain(&table, compare_drained, &model);
    assert_int_equal(model.visited, 2 * live);
    free(model.blocks);
}

static void every_block_comes_back_at_every_size(void **state) {
    (void)state;
    static const size_t counts[] = {0, 1, 40, 900, 70000, 3000000};
    for (size_t index = 0; index < COUNT_OF(counts); index++) {
        check_table(counts[index], false);
        check_table(counts[index], true);
    }
}

static void no_stride_crowds_the_buckets(void **state) {
    (void)state;
    static const uint64_t strides[] = {16, 672, 1008, 3312, 4096, 7728, 46368, UINT64_C(1) << 32};
    enum {
        BLOCKS = 50000
    };
    for (size_t index = 0; index < COUNT_OF(strides); index++) {
        _Atomic uint32_t pulse = 0;
        LiveTable table;
        live_table_init(&table, false, false, &pulse);
        for (uint64_t number = 1; number <= BLOCKS; number++) {
            CensusBlock block = {.address = number * strides[index]};
            live_table_add(&table, false, live_table_find(&table, false, block.address).home,
                           &block);
        }
        uint64_t passed = 0;
        for (size_t bucket = 0; bucket < table.bucket_count; bucket++)
            passed += table.buckets[bucket].passed;
        assert_true(passed < BLOCKS / 10);
        live_table_free(&table);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_stride_crowds_the_buckets),
                                       cmocka_unit_test(every_block_comes_back_at_every_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
