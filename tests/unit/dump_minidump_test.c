#include "unwind_fixture.h"

#include "dump/minidump.h"
#include "os/draft.h"

// Offsets in the file.
enum {
    SYSTEM = 0x80,
    THREADS = 0xc0,
    MODULES = 0x100,
    EXCEPTION = 0x180,
    MEMORY = 0x240,
    NAMES = 0x260,
    TEXT = 0x280,
    CODEVIEW = 0x2a0,
    CONTEXT = 0x2c0,
    WORLD = 0x3c0,
    SIZE = WORLD + sizeof(World),
    TID = 44,
    BLOCK = 0x7654320
};

static uint8_t file[SIZE];
static int writer, reader;

static void make(uint32_t code, uint64_t first, uint64_t second) {
    memset(file, 0, sizeof file);
    PUT(file, 0, uint32_t, 0x504d444d, 0xa793, 6, 32);
    PUT(file, 32, uint32_t, 7, 56, SYSTEM, 3, 52, THREADS, 4, 112, MODULES, 6, 168, EXCEPTION, 9,
        32, MEMORY, 24, 16, NAMES);
    PUT(file, SYSTEM, uint32_t, 9, 0, 10, 0, 0, 2);
    PUT(file, THREADS, uint32_t, 1, TID, 0, 0, 0, 0, 0, STACK_BASE, 0, STACK_SIZE,
        WORLD + IMAGE_SIZE, 256, CONTEXT);
    PUT(file, MODULES, uint32_t, 1, IMAGE_BASE, 0, IMAGE_SIZE, 0, 99, TEXT);
    PUT(file, MODULES + 80, uint32_t, 24, CODEVIEW);
    PUT(file, EXCEPTION, uint64_t, TID, code, 0, 0, 2, first, second);
    PUT(file, EXCEPTION + 160, uint32_t, 256, CONTEXT);
    PUT(file, MEMORY, uint64_t, 1, WORLD, IMAGE_BASE, IMAGE_SIZE);
    PUT(file, NAMES, uint32_t, 1, TID, TEXT, 0);
    PUT(file, TEXT, uint16_t, 10, 0, 'a', 0xe9, 0xd83d, 0xde00, 0xdc00);
    PUT(file, CODEVIEW, char, 'R', 'S', 'D', 'S', 1);
    PUT(file, CONTEXT + 144, uint64_t, BLOCK, OUTER_SP - 72, OUTER_SP - 32);
    PUT(file, CONTEXT + 248, uint64_t, IMAGE_BASE + LEAF);
    world_make((World *)(file + WORLD));
}

static bool load(size_t size, Dump *dump, Error *error) {
    assert_int_equal(pwrite(writer, file, size, 0), size);
    *dump = (Dump){0};
    return minidump_read(&(DumpInput){"test.dmp", reader, size, &(SymbolSearch){0}}, dump, error);
}

TEST(a_sound_dump_is_read) {
    Dump dump;
    make(0xc0000005, 1, 0x1230);
    assert_true(load(SIZE, &dump, &(Error){{0}}));
    assert_int_equal(dump.warnings.count, 0);
    assert_string_equal(dump.explanation, "write to an invalid address");
    assert_int_equal(dump.address, 0x1230);
    assert_int_equal(dump.modules.items[0].file.build_id_size, 30);
    const DumpThread *thread = dump_faulting_thread(&dump);
    assert_string_equal(thread->name, "a\xc3\xa9\xf0\x9f\x98\x80\xef\xbf\xbd");
    assert_int_equal(thread->end, DUMP_STACK_WHOLE);
    assert_int_equal(thread->frames.count, 3);
    assert_int_equal(thread->frames.items[2].address, RETURN_TO_OUTER);
    dump_free(&dump);
}

TEST(heap_corruption_is_named_and_has_suspects) {
    const uint32_t codes[] = {0xc0000374, 0xc0000409};
    for (size_t index = 0; index < COUNT_OF(codes); index++) {
        Dump dump;
        make(codes[index], 50, 0);
        assert_true(load(SIZE, &dump, &(Error){{0}}));
        assert_true(dump.is_heap_corruption);
        assert_int_equal(dump.suspects.count, 1);
        assert_int_equal(dump.suspects.items[0], BLOCK);
        dump_free(&dump);
    }
}

TEST(foreign_dumps_are_refused) {
    const struct {
        uint32_t at, value;
        const char *words;
    } cases[] = {{SYSTEM, 12, "processor other than"},
                 {SYSTEM + 20, 0x8201, "other than Windows"},
                 {4, 1, "unknown version"}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        Dump dump;
        Error error;
        make(0xc0000005, 0, 0);
        PUT(file, cases[index].at, uint32_t, cases[index].value);
        assert_false(load(SIZE, &dump, &error));
        assert_non_null(strstr(error.message, cases[index].words));
        dump_free(&dump);
    }
}

TEST(every_cut_is_told) {
    make(0xc0000005, 0, 0);
    for (size_t size = 0; size < SIZE; size++) {
        Dump dump;
        Error error;
        if (load(size, &dump, &error))
            assert_true(dump.warnings.count > 0);
        else
            assert_non_null(strstr(error.message, "cut off"));
        dump_free(&dump);
    }
}

TEST(damage_gives_an_error_or_a_small_answer) {
    size_t refused = 0, partial = 0;
    for (uint64_t round = 0, seed = 1; round < 10000; round++) {
        make(round % 2 ? 0xc0000374 : 0xc0000409, 50, 0);
        file[SYSTEM] = round % 3 ? 9 : 0;
        for (uint64_t count = 1 + round % 30; count > 0; count--)
            world_damage(file, round % 4 ? WORLD : SIZE, &seed);
        Dump dump;
        Error error;
        bool is_read = load(SIZE, &dump, &error);
        assert_true(is_read || strstr(error.message, "test.dmp"));
        assert_true(dump.threads.count <= SIZE / 48 + 1 && dump.modules.count <= SIZE / 108);
        refused += !is_read;
        partial += is_read && dump.warnings.count > 0;
        dump_free(&dump);
    }
    assert_true(refused > 100 && partial > 100);
}

int main(void) {
    if (!os_scratch_open(&writer, &reader))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_dump_is_read),
        cmocka_unit_test(heap_corruption_is_named_and_has_suspects),
        cmocka_unit_test(foreign_dumps_are_refused),
        cmocka_unit_test(every_cut_is_told),
        cmocka_unit_test(damage_gives_an_error_or_a_small_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
