// Random heaptrack files against a naive count, and damaged ones under the sanitizers.
#include "base/buffer.h"
#include "base_support.h"
#include "import/import.h"
#include "import/lines.h"
#include "os/os.h"

enum {
    KINDS = 8
};

static uint64_t seed = 1;

static unsigned below(unsigned limit) {
    return (unsigned)(random_next(&seed) % limit);
}

PRINTF_LIKE(2, 3) static void add(Buffer *file, const char *format, ...) {
    char line[128];
    va_list arguments;
    va_start(arguments, format);
    buffer_put(file, line, (size_t)vsnprintf(line, sizeof line, format, arguments));
    va_end(arguments);
}

// Kind N has N + 1 bytes and, in format 0, the pointer N + 1. Returns the bytes left live.
static uint64_t make_file(Buffer *file, bool pointers, unsigned events) {
    add(file, pointers ? "X C\ns main\n" : "v 10400 3\nX app\nI 1000 1\ns 4 main\n");
    add(file, "i 10 1 1 1 7\nt 1 0\n");
    for (unsigned kind = 0; !pointers && kind < KINDS; kind++)
        add(file, "a %x 1\n", kind + 1);
    uint64_t live[KINDS] = {0}, bytes = 0;
    for (unsigned event = 0; event < events; event++) {
        unsigned kind = below(KINDS);
        bool frees = live[kind] > 0 && below(2);
        if (pointers && !frees)
            add(file, "+ %x 1 %x\n", kind + 1, kind + 1);
        else
            add(file, "%c %x\r\n", frees ? '-' : '+', kind + pointers);
        live[kind] += frees ? UINT64_MAX : 1;
        bytes = frees ? bytes - (kind + 1) : bytes + (kind + 1);
        if (below(50) == 0)
            add(file, "c %x\n", event);
    }
    return bytes;
}

// Frees `file`.
static Tape *open_bytes(Buffer *file) {
    char path[] = "import-test-XXXXXX";
    int descriptor = mkstemp(path);
    assert_true(os_file_write(descriptor, file->bytes, file->size) && os_file_close(descriptor));
    buffer_free(file);
    Error error;
    Tape *tape = import_open(path, NULL, &error);
    unlink(path);
    return tape;
}

// Closes the tape. Every free must end a live block of its size.
static uint64_t live_bytes(Tape *tape) {
    uint64_t *sizes = memory_zeroed(tape_end(tape).block, sizeof *sizes), bytes = 0;
    TapeBatch batch;
    size_t batches = tape_batch_count(tape);
    for (size_t number = 0; number < batches; number++) {
        assert_true(tape_read_batch(tape, number, &batch));
        for (const TapeEvent *event = batch.events; event < batch.events + batch.count; event++) {
            if (event->kind == TAPE_ALLOCATE) {
                bytes += sizes[event->block] = event->size;
            } else if (event->kind == TAPE_FREE) {
                assert_int_equal(sizes[event->block], event->size);
                bytes -= event->size;
                sizes[event->block] = 0;
            }
        }
    }
    free(sizes);
    tape_close(tape);
    return bytes;
}

TEST(long_files_keep_their_live_bytes) {
    for (int pointers = 0; pointers < 2; pointers++) {
        Buffer file = {0};
        uint64_t expected = make_file(&file, pointers, 300000);
        Tape *tape = open_bytes(&file);
        assert_true(tape_catalog_complete(tape_catalog(tape), TAPE_HEAP));
        assert_int_equal(live_bytes(tape), expected);
    }
}

TEST(damaged_files_give_sound_tapes) {
    static const char noise[] = "0189f \n\r+-atisXvcR#\xff";
    unsigned opened = 0;
    for (int round = 0; round < 300; round++) {
        Buffer file = {0};
        make_file(&file, round % 2, 20);
        for (int change = 0; change < 3; change++)
            file.bytes[below((unsigned)file.size)] = (uint8_t)noise[below(sizeof noise)];
        Tape *tape = open_bytes(&file);
        if (tape) {
            live_bytes(tape);
            opened++;
        }
    }
    assert_true(opened > 200);
}

TEST(endless_line_ends_the_file) {
    Buffer file = {0};
    uint64_t expected = make_file(&file, false, 20);
    memset(buffer_reserve(&file, LINES_LONGEST), 'a', LINES_LONGEST);
    file.size += LINES_LONGEST;
    add(&file, "\n+ 0\n");
    Tape *tape = open_bytes(&file);
    assert_false(tape_catalog_complete(tape_catalog(tape), TAPE_HEAP));
    assert_int_equal(live_bytes(tape), expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(long_files_keep_their_live_bytes),
                                       cmocka_unit_test(damaged_files_give_sound_tapes),
                                       cmocka_unit_test(endless_line_ends_the_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
