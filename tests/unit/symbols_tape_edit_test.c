#include "symbols/tape_edit.h"
#include "tape_fixture.h"

static void ignore_progress(const char *path, double done) {
    assert_true(path && done > 0 && done <= 1);
}

// Gives every frame one symbol, whose line is the frame's index.
static void name_all_frames(TapeCatalog *catalog) {
    for (uint32_t index = TAPE_FIRST_FRAME; index < catalog->frames.count; index++) {
        catalog->frames.items[index].first_symbol = (uint32_t)catalog->symbols.count;
        catalog->frames.items[index].symbol_count = 1;
        ARRAY_PUSH(catalog->symbols, (TapeSymbol){"renamed", NULL, index});
    }
}

// Returns the number of events.
static size_t check_edited(const Model *model, const char *path, bool complete) {
    Tape *tape = tape_must_open(path);
    const TapeCatalog *catalog = tape_catalog(tape);
    size_t events = model_compare(model, tape);
    assert_int_equal(tape_catalog_complete(catalog, TAPE_HEAP), complete);
    assert_int_equal(catalog->symbols.count, catalog->frames.count - TAPE_FIRST_FRAME);
    for (size_t index = TAPE_FIRST_FRAME; index < catalog->frames.count; index++) {
        TapeSymbol symbol = catalog->symbols.items[catalog->frames.items[index].first_symbol];
        assert_string_equal(symbol.function, "renamed");
        assert_int_equal(symbol.line, index);
    }
    tape_close(tape);
    return events;
}

TEST(replacing_changes_only_the_symbols) {
    Model model = {.seed = 1, .flush_every = 20000, .wild = true};
    model_write(&model, "test.tape", 200000);
    TapeEdit edit;
    Error error;
    assert_true(tape_edit_open(&edit, "test.tape", ignore_progress, &error));
    assert_int_equal(edit.state, SOURCE_SOUND);
    name_all_frames(&edit.catalog);
    assert_true(tape_edit_replace(&edit, ignore_progress, &error));
    tape_edit_close(&edit);
    assert_int_equal(check_edited(&model, "test.tape", true), model.steps.count);
    model_free(&model);
}

static void flip_bits(const char *path, long offset) {
    FILE *file = fopen(path, "r+b");
    assert_non_null(file);
    fseek(file, offset, SEEK_SET);
    int byte = fgetc(file);
    fseek(file, offset, SEEK_SET);
    fputc(~byte, file);
    assert_int_equal(fclose(file), 0);
}

TEST(a_copy_of_a_damaged_tape_has_all_its_sound_events) {
    Model model = {.seed = 2, .flush_every = 100};
    model_write(&model, "test.tape", 1000);
    uint64_t size;
    os_file_close(os_file_open("test.tape", &size));
    for (long offset = TAPE_HEADER_SIZE; offset < (long)size; offset += 37) {
        flip_bits("test.tape", offset);
        TapeEdit edit;
        Error error;
        assert_true(tape_edit_open(&edit, "test.tape", ignore_progress, &error));
        assert_int_equal(edit.state, SOURCE_DAMAGED);
        name_all_frames(&edit.catalog);
        assert_true(tape_edit_copy(&edit, "copy.tape", ignore_progress, &error));
        tape_edit_close(&edit);
        Tape *damaged = tape_must_open("test.tape");
        assert_int_equal(check_edited(&model, "copy.tape", false), model_compare(&model, damaged));
        tape_close(damaged);
        remove("copy.tape");
        flip_bits("test.tape", offset);
    }
    model_free(&model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replacing_changes_only_the_symbols),
        cmocka_unit_test(a_copy_of_a_damaged_tape_has_all_its_sound_events),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
