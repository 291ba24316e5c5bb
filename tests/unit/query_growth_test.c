// Which shapes of live bytes count as growing. The times are made up, so nothing here is timed.
#include "query_fixture.h"

#include "query/growth.h"

enum {
    DURATION = 1000000,
    STEP = 1000
};

typedef uint64_t Shape(uint64_t time);

static uint64_t noise(uint64_t time) {
    return (time * 0x9e3779b97f4a7c15U >> 40) % 5000;
}

static uint64_t leak(uint64_t time) {
    return time / 10;
}

static uint64_t noisy_leak(uint64_t time) {
    return time / 10 + noise(time);
}

static uint64_t doubling(uint64_t time) {
    return query_class_start(query_class_of(time) + 1);
}

static uint64_t steady(uint64_t time) {
    return 100000 + noise(time);
}

static uint64_t sawtooth(uint64_t time) {
    return time % 130000;
}

static uint64_t late_leak(uint64_t time) {
    return time > DURATION / 10 * 3 ? leak(time) : 0;
}

static uint64_t emptied_once(uint64_t time) {
    return time > DURATION / 100 * 60 && time < DURATION / 100 * 66 ? 0 : leak(time);
}

static uint64_t emptied_at_last(uint64_t time) {
    return time > DURATION / 100 * 87 ? 0 : leak(time);
}

static uint64_t one_step(uint64_t time) {
    return time > DURATION / 2 ? 1 << 20 : 100;
}

// What is missing halves in each tenth of the run.
static uint64_t warming_cache(uint64_t time) {
    uint64_t tenth = DURATION / 10, missing = UINT64_C(1) << (20 - time / tenth);
    return (1 << 20) - missing + missing / 2 * (time % tenth) / tenth;
}

static uint64_t rate_of(Shape *shape) {
    TapeCatalog catalog;
    tape_catalog_init(&catalog);
    Sites sites;
    sites_find(&sites, &catalog, TAPE_HEAP, &(Patterns){0});
    TallyCell cell = {0};
    TallyCells cells = {&cell, 1, 1};
    Growth growth;
    growth_init(&growth, &catalog, &sites, &(Window){.to.time = DURATION}, true);
    for (uint64_t time = 0; time <= DURATION; time += STEP) {
        uint64_t live = shape(time);
        growth_sample(&growth, &(CellIndex){.cells = &cells, .live = {&live, 1, 1}}, time, false);
    }
    growth_finish(&growth, &cells);
    sites_free(&sites);
    tape_catalog_free(&catalog);
    return cell.figures.of[QUERY_GROWTH];
}

static void finds_what_keeps_rising(void **state) {
    (void)state;
    assert_in_range(rate_of(leak), 99000, 101000);
    assert_in_range(rate_of(noisy_leak), 90000, 110000);
    assert_in_range(rate_of(doubling), 500000, 2000000);
    assert_in_range(rate_of(late_leak), 100000, 150000);
}

static void passes_over_what_does_not(void **state) {
    (void)state;
    assert_int_equal(rate_of(steady), 0);
    assert_int_equal(rate_of(sawtooth), 0);
    assert_int_equal(rate_of(emptied_once), 0);
    assert_int_equal(rate_of(emptied_at_last), 0);
    assert_int_equal(rate_of(one_step), 0);
    assert_int_equal(rate_of(warming_cache), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_what_keeps_rising),
                                       cmocka_unit_test(passes_over_what_does_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
