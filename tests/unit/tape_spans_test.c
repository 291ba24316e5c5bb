#include "tape/source.h"
#include "tape/span_codec.h"
#include "tape_fixture.h"

enum {
    STACKS = 40,
    LANES = 30,
    SPAN_TABLES = TAPE_TABLES - TAPE_BLOCK_TABLES,
    SPAN_PARTS = 7
};

typedef struct {
    TapeSpans tables[TAPE_TABLES];
    uint64_t duration;
} Written;

static TapeWriter *begin_tape(void) {
    TapeWriter *writer = writer_create("test.tape");
    tape_writer_add_process(writer, &(TapeProcess){.pid = 100, .parent = TAPE_NONE});
    tape_writer_add_thread(writer, &(TapeThread){.tid = 100, .name = "main"});
    for (uint32_t stack = 1; stack < STACKS; stack++)
        tape_writer_add_stack(writer, stack / 2, tape_writer_add_frame(writer, TAPE_NONE, stack));
    for (uint32_t lane = 1; lane < LANES; lane++)
        tape_writer_add_lane(writer, &(TapeThread){.table = TAPE_CPU + lane % SPAN_TABLES});
    return writer;
}

static void end_tape(TapeWriter *writer, uint64_t time) {
    Error error;
    assert_true(tape_writer_close(writer, time, &error));
}

// `bits` limits all numbers; ends run backwards at times, as a recorder's do.
static Written write_spans(uint64_t seed, size_t count, size_t flush_every, unsigned bits) {
    Written written = {0};
    TapeWriter *writer = begin_tape();
    while (count-- > 0) {
        TapeTable table = TAPE_CPU + (TapeTable)random_below(&seed, flush_every ? SPAN_TABLES : 2);
        written.duration += random_bits(&seed, MIN_OF(bits / 2, 40));
        uint64_t delay = random_bits(&seed, bits / 2);
        TapeSpan span = {.end = written.duration - MIN_OF(delay, written.duration)};
        span.length = random_bits(&seed, bits);
        span.size = table == TAPE_BLOCKED ? span.length : random_bits(&seed, bits);
        span.detail = random_bits(&seed, bits);
        span.stack = (uint32_t)random_below(&seed, STACKS);
        span.thread = (uint32_t)random_below(&seed, LANES);
        tape_writer_span(writer, table, &span);
        ARRAY_PUSH(written.tables[table], span);
        if (flush_every && random_below(&seed, flush_every) == 0)
            tape_writer_flush(writer, written.duration);
    }
    end_tape(writer, written.duration);
    return written;
}

static void written_free(Written *written) {
    for (TapeTable table = 0; table < TAPE_TABLES; table++)
        free(written->tables[table].items);
}

typedef struct {
    const TapeSpans *expected;
    size_t seen, chunks;
} Comparing;

static void compare_spans(void *context, const TapeSpan *spans, size_t count, uint64_t first) {
    Comparing *comparing = context;
    assert_true(count > 0 && first + count <= comparing->expected->count);
    assert_memory_equal(spans, comparing->expected->items + first, count * sizeof *spans);
    comparing->seen += count;
    comparing->chunks++;
}

static Comparing compare_table(Tape *tape, const Written *written, TapeTable table) {
    Comparing comparing = {.expected = &written->tables[table]};
    tape_select(tape, table);
    assert_true(tape_scan_spans(
        tape, &(TapeSpanScan){.to = TAPE_NEVER, .visit = compare_spans, .context = &comparing}));
    return comparing;
}

TEST(random_spans_come_back_as_they_were_written) {
    for (uint64_t seed = 1; seed <= 8; seed++) {
        Written written = write_spans(seed, 2000, seed * 50, seed % 2 ? 64 : 20);
        Tape *tape = tape_must_open("test.tape");
        for (TapeTable table = TAPE_CPU; table < TAPE_TABLES; table++)
            assert_int_equal(compare_table(tape, &written, table).seen,
                             written.tables[table].count);
        assert_int_equal(tape_catalog(tape)->duration, written.duration);
        assert_true(tape_catalog_complete(tape_catalog(tape), TAPE_TABLES));
        tape_close(tape);
        written_free(&written);
    }
}

TEST(a_full_chunk_is_followed_by_another) {
    Written written = write_spans(1, (size_t)3 * SPANS_PER_CHUNK, 0, 8);
    Tape *tape = tape_must_open("test.tape");
    Comparing comparing = compare_table(tape, &written, TAPE_BLOCKED);
    assert_int_equal(comparing.seen, written.tables[TAPE_BLOCKED].count);
    assert_int_equal(comparing.chunks, 2);
    tape_close(tape);
    written_free(&written);
}

TEST(labels_crashes_and_the_tables_of_warnings_come_back) {
    TapeWriter *writer = begin_tape();
    uint32_t waker = tape_writer_add_thread(writer, &(TapeThread){.tid = 101});
    uint32_t lane = tape_writer_add_lane(
        writer, &(TapeThread){.table = TAPE_IO, .labels = {"read", "a -> b", "b", waker + 1, 7}});
    tape_writer_crash(writer, &(TapeCrash){5, UINT64_MAX, true, waker, 9, "SIGBUS", NULL});
    tape_writer_warn(writer, (TapeWarning){"Lost.", true, 1 << TAPE_DISK});
    end_tape(writer, 10);
    Tape *tape = tape_must_open("test.tape");
    const TapeCatalog *catalog = tape_catalog(tape);
    const TapeLabels *labels = &catalog->threads.items[lane].labels;
    assert_string_equal(labels->kind, "read");
    assert_string_equal(labels->object, "a -> b");
    assert_string_equal(labels->peer, "b");
    assert_true(labels->waker == waker + 1 && labels->waker_stack == 7);
    assert_null(catalog->threads.items[1].labels.kind);
    assert_int_equal(catalog->crashes.count, 1);
    const TapeCrash *crash = catalog->crashes.items;
    assert_true(crash->time == 5 && crash->has_address && crash->address == UINT64_MAX);
    assert_true(crash->thread == waker && crash->stack == 9 && !crash->dump);
    assert_string_equal(crash->cause, "SIGBUS");
    for (TapeTable table = 0; table < TAPE_TABLES; table++)
        assert_int_equal(tape_catalog_complete(catalog, table), table != TAPE_DISK);
    tape_close(tape);
}

TEST(labels_and_crashes_that_name_what_is_undefined_are_damage) {
    for (int fault = 0; fault < 4; fault++) {
        TapeWriter *writer = begin_tape();
        TapeLabels labels = {.waker = fault == 0 ? LANES + 1 : 1};
        labels.waker_stack = fault == 1 ? STACKS : 1;
        tape_writer_add_lane(writer, &(TapeThread){.table = TAPE_BLOCKED, .labels = labels});
        tape_writer_crash(writer, &(TapeCrash){.thread = fault == 2 ? LANES + 1 : 0,
                                               .stack = fault == 3 ? STACKS : 1});
        end_tape(writer, 10);
        Tape *tape = tape_must_open("test.tape");
        const TapeCatalog *catalog = tape_catalog(tape);
        assert_true(catalog->ends_early);
        for (size_t index = 0; index < catalog->threads.count; index++) {
            assert_true(catalog->threads.items[index].labels.waker <= catalog->threads.count);
            assert_true(catalog->threads.items[index].labels.waker_stack < catalog->stacks.count);
        }
        for (size_t index = 0; index < catalog->crashes.count; index++) {
            assert_true(catalog->crashes.items[index].thread < catalog->threads.count);
            assert_true(catalog->crashes.items[index].stack < catalog->stacks.count);
        }
        tape_close(tape);
    }
}

static void check_in_range(void *context, const TapeSpan *spans, size_t count, uint64_t first) {
    (void)first;
    const TapeCatalog *catalog = context;
    for (size_t index = 0; index < count; index++) {
        assert_true(spans[index].stack < catalog->stacks.count);
        assert_true(spans[index].thread < catalog->threads.count);
        assert_true(spans[index].end <= catalog->duration);
    }
}

// Reads every table of a tape that ends with `chunk`, and returns whether it was all sound.
static bool is_accepted(Chunk *chunk) {
    TapeWriter *writer = begin_tape();
    tape_writer_span(writer, TAPE_IO, &(TapeSpan){.end = 50});
    tape_writer_flush(writer, 100);
    tape_sink_put(tape_writer_sink(writer), chunk);
    end_tape(writer, 5000);
    Tape *tape = tape_must_open("test.tape");
    const TapeCatalog *catalog = tape_catalog(tape);
    TapeSpanScan scan = {.to = TAPE_NEVER, .visit = check_in_range, .context = (void *)catalog};
    for (TapeTable table = TAPE_CPU; table < TAPE_TABLES; table++) {
        tape_select(tape, table);
        if (!tape_scan_spans(tape, &scan))
            assert_true(catalog->ends_early && tape_scan_spans(tape, &scan));
    }
    bool sound = tape_catalog_complete(catalog, TAPE_TABLES);
    if (!sound)
        assert_non_null(strstr(catalog->warnings.items[0].text, "damaged at byte"));
    tape_close(tape);
    return sound;
}

static Chunk *chunk_of(TapeTable table, uint32_t stack, uint32_t lane) {
    SpanEncoder encoder = {0};
    for (uint64_t end = 1000; end <= 2000; end += 100)
        span_encode(&encoder, table, &(TapeSpan){end, 300000, 4096, 2, stack, lane});
    return span_encoder_take(&encoder, table);
}

static Chunk *with_head(uint64_t table, uint64_t count) {
    Chunk *chunk = chunk_of(TAPE_IO, 1, 1);
    chunk->parts[0].size = 0;
    buffer_put_varint(&chunk->parts[0], table);
    buffer_put_varint(&chunk->parts[0], count);
    return chunk;
}

TEST(each_kind_of_malformed_chunk_is_refused) {
    assert_true(is_accepted(chunk_of(TAPE_IO, STACKS - 1, LANES - 1)));
    assert_false(is_accepted(chunk_of(TAPE_IO, STACKS, 1)));
    assert_false(is_accepted(chunk_of(TAPE_IO, 1, LANES)));
    assert_false(is_accepted(with_head(TAPE_VM, 11)));
    assert_false(is_accepted(with_head(TAPE_IO, 12)));
    assert_false(is_accepted(with_head(TAPE_IO, UINT64_MAX)));
    for (size_t part = 0; part < SPAN_PARTS; part++) {
        Chunk *chunk = chunk_of(TAPE_IO, 1, 1);
        chunk->parts[part].size--;
        assert_false(is_accepted(chunk));
    }
    for (uint64_t late = 0; late <= 1; late++) {
        Chunk *chunk = chunk_of(TAPE_IO, 1, 1);
        chunk->from += late;
        chunk->to -= 1 - late;
        assert_false(is_accepted(chunk));
    }
}

TEST(tables_and_parts_of_a_later_release_are_skipped) {
    assert_true(is_accepted(with_head(TAPE_TABLES, 99)));
    assert_true(is_accepted(with_head((UINT64_C(1) << 32) + TAPE_IO, 99)));
    Chunk *chunk = chunk_of(TAPE_IO, 1, 1);
    buffer_put_text(&chunk->parts[SPAN_PARTS], "more");
    assert_true(is_accepted(chunk));
}

TEST(nonsense_under_a_right_checksum_stays_in_range) {
    size_t refused = 0;
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        Chunk *chunk = chunk_of(TAPE_CPU + (TapeTable)(round % SPAN_TABLES), 1, 1);
        for (uint64_t count = 0; count <= round % 3; count++) {
            Buffer *part = &chunk->parts[random_below(&seed, SPAN_PARTS)];
            size_t size = part->size;
            part->size = random_below(&seed, size + 1);
            buffer_put_varint(part, random_bits(&seed, round % 2 ? 7 : 64));
            part->size = MAX_OF(part->size, size);
        }
        refused += !is_accepted(chunk);
    }
    assert_in_range(refused, 40, 180);
}

TEST(a_cut_tape_keeps_a_beginning_of_each_table) {
    Written written = write_spans(3, 120, 30, 12);
    TapeSource source;
    Error error;
    assert_true(tape_source_open(&source, "test.tape", &error));
    off_t size = (off_t)source.size;
    tape_source_close(&source);
    size_t kept = 120;
    for (size_t cuts = 0; --size >= TAPE_HEADER_SIZE; cuts++) {
        assert_int_equal(truncate("test.tape", size), 0);
        Tape *tape = tape_must_open("test.tape");
        size_t seen = 0;
        for (TapeTable table = TAPE_CPU; table < TAPE_TABLES; table++)
            seen += compare_table(tape, &written, table).seen;
        assert_true(cuts < CHUNK_HEADER_SIZE ? seen == kept : seen <= kept);
        kept = seen;
        assert_false(tape_catalog_complete(tape_catalog(tape), TAPE_CPU));
        tape_close(tape);
    }
    assert_int_equal(kept, 0);
    written_free(&written);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_spans_come_back_as_they_were_written),
        cmocka_unit_test(a_full_chunk_is_followed_by_another),
        cmocka_unit_test(labels_crashes_and_the_tables_of_warnings_come_back),
        cmocka_unit_test(labels_and_crashes_that_name_what_is_undefined_are_damage),
        cmocka_unit_test(each_kind_of_malformed_chunk_is_refused),
        cmocka_unit_test(tables_and_parts_of_a_later_release_are_skipped),
        cmocka_unit_test(nonsense_under_a_right_checksum_stays_in_range),
        cmocka_unit_test(a_cut_tape_keeps_a_beginning_of_each_table),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
