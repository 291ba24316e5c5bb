#include "tape/source.h"
#include "tape_fixture.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    EVENTS = 400
};

typedef struct {
    Model model;
    Buffer file;
    ARRAY_OF(size_t) starts; // of each chunk, and then the file's size
} Sample;

static Sample sample_make(uint64_t seed) {
    Sample sample = {.model = {.seed = seed, .flush_every = 80}};
    model_write(&sample.model, "whole.tape", EVENTS);
    TapeSource source;
    Error error;
    assert_true(tape_source_open(&source, "whole.tape", &error));
    uint8_t *bytes = buffer_reserve(&sample.file, source.size);
    assert_true(os_file_read(source.descriptor, 0, bytes, sample.file.size = source.size));
    ChunkHeader header;
    for (size_t at = TAPE_HEADER_SIZE; tape_source_header(&source, at, &header) == SOURCE_SOUND;
         at = tape_source_next(at, &header))
        ARRAY_PUSH(sample.starts, at);
    ARRAY_PUSH(sample.starts, source.size);
    tape_source_close(&source);
    return sample;
}

static void sample_free(Sample *sample) {
    model_free(&sample->model);
    buffer_free(&sample->file);
    free(sample->starts.items);
}

// The caller frees the chunk.
static Chunk *sample_chunk(const Sample *sample, size_t index) {
    const uint8_t *bytes = sample->file.bytes + sample->starts.items[index];
    ChunkCodec codec = {0};
    ChunkHeader header;
    Chunk *chunk = chunk_new(CHUNK_END, 0, 0);
    assert_true(chunk_header_decode(bytes, &header));
    assert_true(chunk_unpack(&codec, &header, bytes + CHUNK_HEADER_SIZE, chunk));
    chunk_codec_free(&codec);
    return chunk;
}

// The events of the chunks that end at or before `offset`.
static size_t events_before(const Sample *sample, size_t offset) {
    size_t events = 0;
    for (size_t index = 0; sample->starts.items[index + 1] <= offset; index++) {
        Chunk *chunk = sample_chunk(sample, index);
        Cursor summary = chunk_part(chunk, 0);
        cursor_varint(&summary);
        events += chunk->kind == CHUNK_EVENTS ? cursor_varint(&summary) : 0;
        chunk_free(chunk);
    }
    return events;
}

// Writes the sample with `chunk`, or with nothing, in place of `replaced` chunks from `index` on.
static void write_spliced(const Sample *sample, size_t index, size_t replaced, const Chunk *chunk) {
    Buffer file = {0}, packed = {0};
    ChunkCodec codec = {0};
    if (chunk)
        chunk_pack(&codec, chunk, &packed);
    size_t rest = sample->starts.items[index + replaced];
    buffer_put(&file, sample->file.bytes, sample->starts.items[index]);
    buffer_put(&file, packed.bytes, packed.size);
    buffer_put(&file, sample->file.bytes + rest, sample->file.size - rest);
    file_write("test.tape", file.bytes, file.size);
    chunk_codec_free(&codec);
    buffer_free(&packed);
    buffer_free(&file);
}

static void check_catalog_in_range(const TapeCatalog *catalog) {
    for (size_t index = 1; index < catalog->stacks.count; index++) {
        assert_true(catalog->stacks.items[index].parent < index);
        assert_true(catalog->stacks.items[index].frame < catalog->frames.count);
    }
    for (size_t index = 0; index < catalog->frames.count; index++) {
        const TapeFrame *frame = &catalog->frames.items[index];
        assert_true(frame->module == TAPE_NONE || frame->module < catalog->modules.count);
        assert_true((size_t)frame->first_symbol + frame->symbol_count <= catalog->symbols.count);
    }
    for (size_t index = 0; index < catalog->processes.count; index++) {
        const TapeProcess *process = &catalog->processes.items[index];
        assert_true(process->parent == TAPE_NONE || process->parent < index);
        assert_true(process->start <= catalog->duration);
        assert_true(process->end == TAPE_NEVER || process->end <= catalog->duration);
    }
    for (size_t index = 0; index < catalog->threads.count; index++)
        assert_true(catalog->threads.items[index].process < catalog->processes.count);
    for (size_t index = 0; index < catalog->residents.count; index++) {
        assert_true(catalog->residents.items[index].process < catalog->processes.count);
        assert_true(catalog->residents.items[index].time <= catalog->duration);
    }
    for (size_t index = 0; index < catalog->surveys.count; index++) {
        assert_true(catalog->surveys.items[index].process < catalog->processes.count);
        assert_true(catalog->surveys.items[index].time <= catalog->duration);
    }
    for (size_t index = 0; index < catalog->machine.count; index++)
        assert_true(catalog->machine.items[index].time <= catalog->duration);
}

static void expect_incomplete(const Sample *sample, size_t events, const char *words) {
    Tape *tape = tape_must_open("test.tape");
    const TapeCatalog *catalog = tape_catalog(tape);
    for (int pass = 0; pass < 2; pass++) {
        assert_int_equal(model_compare(&sample->model, tape), events);
        assert_false(tape_catalog_complete(catalog, TAPE_HEAP));
        assert_int_equal(catalog->warnings.count, 1);
        assert_non_null(strstr(catalog->warnings.items[0].text, words));
        check_catalog_in_range(catalog);
    }
    tape_close(tape);
}

static void expect_refusal(const char *path, const char *words) {
    Error error;
    assert_null(tape_open(path, NULL, &error));
    assert_non_null(strstr(error.message, path));
    assert_non_null(strstr(error.message, words));
}

TEST(a_cut_tape_keeps_every_whole_chunk) {
    Sample sample = sample_make(1);
    for (size_t size = TAPE_HEADER_SIZE; size < sample.file.size; size++) {
        file_write("test.tape", sample.file.bytes, size);
        expect_incomplete(&sample, events_before(&sample, size), "without an end mark");
    }
    sample_free(&sample);
}

TEST(a_flipped_bit_ends_the_tape_before_its_chunk) {
    Sample sample = sample_make(2);
    for (size_t at = 0; at < sample.file.size; at++) {
        sample.file.bytes[at] ^= (uint8_t)(1 << at % 8);
        file_write("test.tape", sample.file.bytes, sample.file.size);
        sample.file.bytes[at] ^= (uint8_t)(1 << at % 8);
        if (at < TAPE_HEADER_SIZE)
            expect_refusal("test.tape", "");
        else
            expect_incomplete(&sample, events_before(&sample, at), "damaged at byte");
    }
    sample_free(&sample);
}

TEST(a_missing_chunk_of_events_is_noticed) {
    Sample sample = sample_make(3);
    size_t tried = 0;
    for (size_t index = 0; index + 2 < sample.starts.count; index++) {
        size_t before = events_before(&sample, sample.starts.items[index]);
        size_t after = events_before(&sample, sample.starts.items[index + 1]);
        if (before < after && after < EVENTS) {
            write_spliced(&sample, index, 1, NULL);
            expect_incomplete(&sample, before, "damaged at byte");
            tried++;
        }
    }
    assert_true(tried >= 2);
    sample_free(&sample);
}

TEST(chunks_of_unknown_kinds_are_skipped) {
    Sample sample = sample_make(4);
    Chunk *chunk = chunk_new((ChunkKind)99, 0, 0);
    buffer_put_text(&chunk->parts[3], "from a later release");
    write_spliced(&sample, 2, 0, chunk);
    Tape *tape = tape_must_open("test.tape");
    assert_int_equal(model_compare(&sample.model, tape), EVENTS);
    assert_true(tape_catalog_complete(tape_catalog(tape), TAPE_HEAP));
    tape_close(tape);
    chunk_free(chunk);
    sample_free(&sample);
}

typedef struct {
    const TapeCatalog *catalog;
    uint64_t time, blocks;
} Bounds;

static void check_event_in_range(void *context, const TapeEvent *event, uint64_t address) {
    (void)address;
    Bounds *bounds = context;
    assert_in_range(event->time, bounds->time, bounds->catalog->duration);
    bounds->time = event->time;
    assert_true(event->stack < bounds->catalog->stacks.count);
    assert_true(MAX_OF(event->thread, event->actor) < bounds->catalog->threads.count);
    if (event->kind == TAPE_ALLOCATE)
        assert_int_equal(event->block, bounds->blocks++);
    else if (event->kind != TAPE_UNKNOWN_FREE)
        assert_true(event->block < bounds->blocks);
}

static void scramble(Chunk *chunk, uint64_t *seed) {
    Buffer *part = &chunk->parts[random_below(seed, chunk->kind == CHUNK_EVENTS ? 8 : 4)];
    size_t size = part->size, at = random_below(seed, size + 1);
    switch (random_below(seed, 8)) {
    case 0:
        part->size = at;
        break;
    case 1:
        *(random_below(seed, 2) ? &chunk->from : &chunk->to) = random_bits(seed, 12);
        break;
    default:
        part->size = at;
        buffer_put_varint(part, random_bits(seed, random_below(seed, 2) ? 7 : 64));
        part->size = MAX_OF(part->size, size);
    }
}

TEST(nonsense_under_a_right_checksum_stays_in_range) {
    Sample sample = sample_make(5);
    size_t noticed = 0;
    for (uint64_t round = 0, seed = 1; round < 4000; round++) {
        size_t index = random_below(&seed, sample.starts.count - 1);
        Chunk *chunk = sample_chunk(&sample, index);
        for (uint64_t count = 0; count <= round % 3; count++)
            scramble(chunk, &seed);
        write_spliced(&sample, index, 1, chunk);
        chunk_free(chunk);
        Tape *tape = tape_must_open("test.tape");
        Bounds bounds = {.catalog = tape_catalog(tape)};
        tape_replay_addresses(tape, check_event_in_range, &bounds, NULL);
        check_catalog_in_range(bounds.catalog);
        assert_true(bounds.time <= bounds.catalog->duration);
        noticed += !tape_catalog_complete(bounds.catalog, TAPE_HEAP);
        tape_close(tape);
    }
    assert_true(noticed > 1000);
    sample_free(&sample);
}

TEST(other_files_are_refused_with_the_reason) {
    uint8_t header[TAPE_HEADER_SIZE];
    tape_header_encode(header, STARTED);
    for (size_t size = 0; size < sizeof header; size++) {
        file_write("short.tape", header, size);
        expect_refusal("short.tape", size ? "cut or damaged" : "is empty");
    }
    header[8] = TAPE_VERSION + 1;
    file_write("newer.tape", header, sizeof header);
    expect_refusal("newer.tape", "Upgrade heaptape");
    file_write("notes.txt", "notes\n", 6);
    expect_refusal("notes.txt", "is not a tape");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    expect_refusal("pipe", "not a regular file");
    expect_refusal(".", "Is a directory");
    expect_refusal("absent.tape", "No such file");
}

TEST(a_failed_write_leaves_what_came_before) {
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    TapeWriter *writer = writer_create("test.tape");
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max}), 0);
    for (uint64_t time = 1; time <= 1000; time++)
        tape_writer_flush(writer, time);
    bool failed = tape_sink_failed(tape_writer_sink(writer));
    Error error;
    bool closed = tape_writer_close(writer, 1000, &error);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_true(failed && !closed);
    assert_non_null(strstr(error.message, "test.tape: File too large"));
    Tape *tape = tape_must_open("test.tape");
    assert_int_equal(tape_catalog(tape)->duration, (1000 - TAPE_HEADER_SIZE) / CHUNK_HEADER_SIZE);
    assert_false(tape_catalog_complete(tape_catalog(tape), TAPE_HEAP));
    tape_close(tape);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_tape_keeps_every_whole_chunk),
        cmocka_unit_test(a_flipped_bit_ends_the_tape_before_its_chunk),
        cmocka_unit_test(a_missing_chunk_of_events_is_noticed),
        cmocka_unit_test(chunks_of_unknown_kinds_are_skipped),
        cmocka_unit_test(nonsense_under_a_right_checksum_stays_in_range),
        cmocka_unit_test(other_files_are_refused_with_the_reason),
        cmocka_unit_test(a_failed_write_leaves_what_came_before),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
