// Two weeks of a recording without history, on a clock that the test moves.
#include "tape_fixture.h"

#include "os/os.h"
#include "record/state.h"

#define MINUTE UINT64_C(60000000)
#define TWO_WEEKS (14 * 24 * 60 * MINUTE)

static const RecordOptions options = {.live = true};

static Collector *begin(void) {
    Collector *collector = memory_zeroed(1, sizeof *collector);
    collector->options = &options;
    collector->writer = writer_create("test.tape");
    return collector;
}

static Tape *end(Collector *collector) {
    Error error;
    assert_true(tape_writer_close(collector->writer, TWO_WEEKS, &error));
    free(collector);
    return tape_must_open("test.tape");
}

TEST(samples_of_the_machine_are_thinned_but_the_lowest_stays) {
    Collector *collector = begin();
    for (uint64_t time = 0; time < TWO_WEEKS; time += MINUTE) {
        collector->clock.time = time;
        if (time == TWO_WEEKS / 2)
            collector->machine.lowest = (TapeMachine){.time = time, .total = 2, .available = 1};
        machine_follow(collector);
    }
    machine_settle(collector);
    Tape *tape = end(collector);
    const TapeCatalog *catalog = tape_catalog(tape);
    assert_in_range(catalog->machine.count, 1000, 1500);
    size_t lowest = 0;
    for (size_t index = 0; index < catalog->machine.count; index++)
        lowest += catalog->machine.items[index].available == 1;
    assert_int_equal(lowest, 1);
    tape_close(tape);
}

static void follow(Collector *collector, uint64_t time) {
    collector->clock.time = time;
    for (surveys_follow(collector); collector->surveys.under_way; os_sleep(100))
        surveys_collect(collector);
}

TEST(surveys_are_thinned_but_a_new_high_stays) {
    enum {
        SPIKE = 64 << 20
    };
    const uint64_t spike_time = TWO_WEEKS - MINUTE;
    Collector *collector = begin();
    Process self = {.index = tape_writer_add_process(
                        collector->writer, &(TapeProcess){.parent = TAPE_NONE, .name = "test"})};
    watch_open(&self.watch, (uint32_t)getpid());
    ARRAY_PUSH(collector->processes, &self);
    ARRAY_PUSH(collector->running, &self);
    surveys_open(collector);
    char *spike = os_table_allocate(SPIKE);
    for (uint64_t time = TWO_WEEKS / 2; time < TWO_WEEKS; time += 60 * MINUTE)
        follow(collector, time);
    follow(collector, spike_time - MINUTE);
    assert_true(spike_time < collector->surveys.next_kept);
    memset(spike, 1, SPIKE);
    follow(collector, spike_time);
    os_table_free(spike, SPIKE);
    surveys_free(collector);
    watch_close(&self.watch);
    free(collector->processes.items);
    free(collector->running.items);
    Tape *tape = end(collector);
    const TapeCatalog *catalog = tape_catalog(tape);
    assert_in_range(catalog->surveys.count, 35, 100); // of 170, and some are the test's own highs
    const TapeSurvey *last = &catalog->surveys.items[catalog->surveys.count - 1];
    assert_int_equal(last->time, spike_time);
    assert_true(tape_survey_resident(last) > SPIKE);
    tape_close(tape);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_of_the_machine_are_thinned_but_the_lowest_stays),
        cmocka_unit_test(surveys_are_thinned_but_a_new_high_stays),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
