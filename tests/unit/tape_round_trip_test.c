#include "tape/event_layout.h"
#include "tape_fixture.h"

#include <fcntl.h>

static void check_symbols(const TapeCatalog *catalog) {
    for (size_t index = TAPE_FIRST_FRAME; index < catalog->frames.count; index++) {
        const TapeFrame *frame = &catalog->frames.items[index];
        assert_int_equal(frame->symbol_count, index % 3);
        for (uint32_t depth = 0; depth < frame->symbol_count; depth++) {
            const TapeSymbol *symbol = &catalog->symbols.items[frame->first_symbol + depth];
            assert_string_equal(symbol->function, depth ? "outer" : "inner");
            assert_true(depth ? !symbol->file : strcmp(symbol->file, "inner.h") == 0);
            assert_int_equal(symbol->line, index);
        }
    }
}

// Returns the number of chunks of events.
static size_t check_round_trip(Model model, size_t events) {
    model_write(&model, "test.tape", events);
    Tape *tape = tape_must_open("test.tape");
    const TapeCatalog *catalog = tape_catalog(tape);
    assert_int_equal(model_compare(&model, tape), events);
    assert_int_equal(catalog->warnings.count, 0);
    assert_int_equal(catalog->duration, model.time);
    assert_int_equal(catalog->stacks.count, model.stacks.count);
    assert_int_equal(catalog->frames.count, model.frames.count);
    assert_int_equal(catalog->threads.count, model.threads);
    check_symbols(catalog);
    size_t batches = tape_batch_count(tape);
    tape_close(tape);
    model_free(&model);
    return batches;
}

TEST(random_histories_come_back) {
    const size_t flushes[] = {0, 3, 100, 1000};
    for (uint64_t seed = 0; seed < 40; seed++) {
        Model model = {.seed = seed, .flush_every = flushes[seed / 2 % 4], .wild = seed % 2};
        check_round_trip(model, seed * seed * 3);
    }
}

TEST(full_chunks_end_by_themselves) {
    assert_int_equal(check_round_trip((Model){.seed = 1}, EVENTS_PER_CHUNK), 1);
    assert_int_equal(check_round_trip((Model){.seed = 2, .wild = true}, 2 * EVENTS_PER_CHUNK + 1),
                     3);
}

TEST(each_chunk_decodes_alone) {
    Model model = {.seed = 3, .flush_every = 200};
    model_write(&model, "test.tape", 3000);
    Tape *tape = tape_must_open("test.tape");
    uint64_t events = model.steps.count, blocks = model.blocks;
    for (size_t index = tape_batch_count(tape); index-- > 0;) {
        TapeBatch batch;
        assert_true(tape_read_batch(tape, index, &batch));
        assert_int_equal(batch.outline->first_event, events -= batch.count);
        assert_int_equal(batch.outline->first_block, blocks -= batch.outline->block_count);
        Comparison comparison = {&model, events};
        for (size_t at = 0; at < batch.count; at++)
            compare_step(&comparison, &batch.events[at], model.steps.items[events + at].address);
    }
    assert_int_equal(events + blocks, 0);
    tape_close(tape);
    model_free(&model);
}

static const TapeSurvey survey = {35, {1, 2, 3, 4, 5, 6, 7, UINT64_C(1) << 40}, 9, 10, 11, 1, 5};
static const TapeMachine machine = {33, UINT64_C(1) << 41, 3000, 2000, 1000};

static void write_records(TapeWriter *writer) {
    TapeModule module = {"/lib/one.so", {1, 0, 3}, 3, 5000, UINT64_MAX, NULL};
    tape_writer_add_module(writer, &module);
    tape_writer_add_process(writer, &(TapeProcess){7, TAPE_NONE, "sh", "sh -c app", 1, 0});
    tape_writer_add_process(writer, &(TapeProcess){7, 0, "app", NULL, 20, 0});
    tape_writer_add_thread(writer, &(TapeThread){.process = 1, .tid = 8, .name = "app"});
    tape_writer_map_module(writer, 1, 0, 0x7f0000000000, 20);
    tape_writer_end_process(writer, 0, 20);
    tape_writer_warn(writer, (TapeWarning){.text = "Twice."});
    tape_writer_flush(writer, 30);
    tape_writer_name_thread(writer, 0, "renamed");
    tape_writer_resident(writer, &(TapeResident){40, UINT64_C(1) << 40, 1});
    tape_writer_survey(writer, &survey);
    tape_writer_machine(writer, &machine);
    tape_writer_warn(writer, (TapeWarning){.text = "Twice.", .gap = true});
    SymbolEncoder symbols = {0};
    symbol_encoder_add_failure(&symbols, 0, "gone");
    tape_sink_put(tape_writer_sink(writer), symbol_encoder_take(&symbols));
    assert_null(symbol_encoder_take(&symbols));
    symbol_encoder_free(&symbols);
}

TEST(catalog_records_come_back) {
    TapeWriter *writer = writer_create("test.tape");
    write_records(writer);
    Error error;
    assert_true(tape_writer_close(writer, 50, &error));
    Tape *tape = tape_must_open("test.tape");
    const TapeCatalog *catalog = tape_catalog(tape);
    assert_int_equal(catalog->started, STARTED);
    assert_int_equal(catalog->duration, 50);

    const TapeModule *module = catalog->modules.items;
    assert_string_equal(module->path, "/lib/one.so");
    assert_string_equal(module->no_symbols, "gone");
    assert_memory_equal(module->build_id, "\1\0\3", 3);
    assert_true(module->build_id_size == 3 && module->file_size == 5000);
    assert_int_equal(module->modified, UINT64_MAX);

    const TapeProcess *shell = catalog->processes.items, *app = shell + 1;
    assert_true(shell->parent == TAPE_NONE && shell->start == 1 && shell->end == 20);
    assert_true(app->pid == 7 && app->parent == 0 && app->end == TAPE_NEVER);
    assert_string_equal(shell->command, "sh -c app");
    assert_string_equal(app->name, "app");
    assert_string_equal(app->command, "");

    const TapeThread *thread = catalog->threads.items;
    assert_true(thread->process == 1 && thread->tid == 8);
    assert_string_equal(thread->name, "renamed");
    const TapeResident *sample = catalog->residents.items;
    assert_true(sample->time == 40 && sample->bytes == UINT64_C(1) << 40 && sample->process == 1);
    assert_memory_equal(catalog->surveys.items, &survey, sizeof survey);
    assert_memory_equal(catalog->machine.items, &machine, sizeof machine);
    assert_int_equal(catalog->warnings.count, 1);
    assert_false(tape_catalog_complete(catalog, TAPE_HEAP));
    tape_close(tape);
}

TEST(a_large_catalog_spans_chunks) {
    const uint32_t count = 600000;
    TapeWriter *writer = writer_create("test.tape");
    for (uint32_t index = 0; index < count; index++) {
        uint32_t frame = tape_writer_add_frame(writer, TAPE_NONE, (uint64_t)index * index << 20);
        tape_writer_add_stack(writer, index, frame);
    }
    Error error;
    assert_true(tape_writer_close(writer, 0, &error));
    Tape *tape = tape_must_open("test.tape");
    const TapeCatalog *catalog = tape_catalog(tape);
    assert_int_equal(catalog->stacks.count, count + 1);
    for (uint32_t index = 0; index < count; index++) {
        const TapeStack *stack = &catalog->stacks.items[index + 1];
        assert_int_equal(stack->parent, index);
        assert_int_equal(catalog->frames.items[stack->frame].offset, (uint64_t)index * index << 20);
    }
    tape_close(tape);
}

TEST(a_full_disk_is_an_error) {
    Error error;
    assert_null(tape_writer_open(open("/dev/full", O_WRONLY), "full.tape", 0, &error));
    assert_non_null(strstr(error.message, "full.tape: No space left"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_histories_come_back),
        cmocka_unit_test(full_chunks_end_by_themselves),
        cmocka_unit_test(each_chunk_decodes_alone),
        cmocka_unit_test(catalog_records_come_back),
        cmocka_unit_test(a_large_catalog_spans_chunks),
        cmocka_unit_test(a_full_disk_is_an_error),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
