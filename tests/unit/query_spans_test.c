// Asks random questions of random tables of spans, and works out each answer span by span.
#include "base_support.h"
#include "query_fixture.h"
#include "tape/span_codec.h"

#include <inttypes.h>

enum {
    THREADS = 4,
    LANES = 12, // in each table
    STACKS = 15,
    SPANS = 400,
    DURATION = 300, // short, so that spans often meet the edges of a window
    TEXT = 160
};

static const char *const functions[] = {"parse", "store", "serve"};
static const char *const kinds[] = {"read", "write", "flush"};
static const char *const objects[] = {"first", "second", NULL};
static const char *const kind_keys[TAPE_TABLES] = {
    [TAPE_BLOCKED] = "reason", [TAPE_IO] = "call", [TAPE_DISK] = "call", [TAPE_TRACE] = "event"};
static const char *const object_keys[TAPE_TABLES] = {
    [TAPE_BLOCKED] = "lock", [TAPE_IO] = "file", [TAPE_DISK] = "device"};

// Thread N has the id 100 + N, and is in process N / 2. Stack N calls function N % 3 from N / 2.
typedef struct {
    uint64_t seed;
    TapeThread lanes[THREADS + TAPE_TABLES * LANES];
    TapeSpans tables[TAPE_TABLES];
    Tape *tape;
} World;

static uint64_t pick(World *world, uint64_t limit) {
    return random_below(&world->seed, limit);
}

static uint32_t first_lane(TapeTable table) {
    return THREADS + (table - TAPE_CPU) * LANES;
}

static void define_all(World *world, Fixture *fixture) {
    tape_writer_set_settings(fixture->writer, &(TapeSettings){.tables = (1 << TAPE_TABLES) - 1});
    uint32_t module = fixture_module(fixture, "/bin/app");
    for (uint32_t thread = 0; thread < THREADS; thread++) {
        if (thread % 2 == 0)
            fixture_process(fixture, 10 + thread / 2);
        fixture_thread(fixture, thread / 2, 100 + thread);
    }
    for (uint32_t stack = 1; stack < STACKS; stack++) {
        TapeSymbol symbol = {functions[stack % 3], "app.c", stack};
        tape_writer_add_stack(fixture->writer, stack / 2,
                              fixture_frame(fixture, module, stack, &symbol, 1));
    }
    for (TapeTable table = TAPE_CPU; table < TAPE_TABLES; table++)
        for (uint32_t index = 0; index < LANES; index++) {
            TapeThread lane = {.base = (uint32_t)pick(world, THREADS), .table = table};
            lane.labels = (TapeLabels){.kind = kinds[index % 3], .object = objects[index / 3 % 3]};
            if (table == TAPE_BLOCKED)
                lane.labels.waker_stack = (uint32_t)pick(world, STACKS);
            world->lanes[tape_writer_add_lane(fixture->writer, &lane)] = lane;
        }
}

static TapeSpan random_span(World *world, TapeTable table, uint64_t now) {
    uint64_t delay = pick(world, 10);
    TapeSpan span = {.end = now - MIN_OF(delay, now)};
    if (table != TAPE_CPU && table != TAPE_TRACE)
        span.length = random_bits(&world->seed, 18);
    span.size = table == TAPE_BLOCKED ? span.length
                : table == TAPE_TRACE ? 1
                                      : random_bits(&world->seed, 14);
    span.detail = random_bits(&world->seed, 16);
    span.stack = 1 + (uint32_t)pick(world, STACKS - 1);
    span.thread = first_lane(table) + (uint32_t)pick(world, LANES);
    return span;
}

static World world_make(uint64_t seed) {
    World world = {.seed = seed};
    Fixture fixture;
    fixture_begin(&fixture);
    define_all(&world, &fixture);
    for (uint64_t index = 0; index < SPANS; index++) {
        uint64_t now = MIN_OF(index, DURATION);
        for (TapeTable table = TAPE_CPU; table < TAPE_TABLES; table++) {
            TapeSpan span = random_span(&world, table, now);
            tape_writer_span(fixture.writer, table, &span);
            ARRAY_PUSH(world.tables[table], span);
        }
        if (pick(&world, 15) == 0)
            tape_writer_flush(fixture.writer, now);
    }
    world.tape = fixture_finish(&fixture, DURATION);
    return world;
}

static void world_free(World *world) {
    for (TapeTable table = 0; table < TAPE_TABLES; table++)
        free(world->tables[table].items);
    tape_close(world->tape);
}

// A member that is zero or NULL does not filter, but for the window.
typedef struct {
    TapeTable table;
    uint64_t from, to, at;
    uint64_t least_size, most_lifetime, tid, pid;
    const char *type, *function, *kind, *object;
    Query query;
} Question;

static void set(Question *question, const char *option, const char *value) {
    Error error;
    if (value && !query_set(&question->query, option, value, &error))
        fail_msg("%s", error.message);
}

static void set_number(Question *question, const char *option, const char *before, uint64_t value,
                       const char *after) {
    char text[TEXT];
    snprintf(text, sizeof text, "%s%" PRIu64 "%s", before, value, after);
    set(question, option, value ? text : NULL);
}

static void choose_keys(World *world, Question *question) {
    TapeTable table = question->table;
    bool waits = table == TAPE_BLOCKED;
    const char *keys[] = {"type",
                          "process",
                          "thread",
                          "stack",
                          "function",
                          "lifetime",
                          kind_keys[table],
                          object_keys[table],
                          waits ? "waker_stack" : NULL,
                          waits && pick(world, 2) ? "on_cpu" : "size"};
    for (size_t index = 0, shift = pick(world, COUNT_OF(keys)); index < COUNT_OF(keys); index++)
        if (pick(world, 5) == 0)
            set(question, "group-by", keys[(index + shift) % COUNT_OF(keys)]);
}

// One time in six, a number from `least` on; otherwise 0.
static uint64_t seldom(World *world, uint64_t least, uint64_t choices) {
    return pick(world, 6) ? 0 : least + pick(world, choices);
}

static void choose_filters(World *world, Question *question) {
    static const char *const types[] = {"AOFO", "AIFO", "AOFI", "AIFI"};
    TapeTable table = question->table;
    set_number(question, "at", "", question->at = seldom(world, 1, DURATION), "us");
    set_number(question, "size", "", question->least_size = seldom(world, 1, 64), "..");
    set_number(question, "lifetime", "..", question->most_lifetime = seldom(world, 1, 64), "us");
    set_number(question, "thread", "", question->tid = seldom(world, 100, THREADS), "");
    set_number(question, "process", "", question->pid = seldom(world, 10, THREADS / 2), "");
    if (pick(world, 6) == 0)
        set(question, "type", question->type = types[pick(world, 4)]);
    if (pick(world, 6) == 0)
        set(question, "stack", question->function = functions[pick(world, 3)]);
    if (kind_keys[table] && pick(world, 6) == 0)
        set(question, kind_keys[table], question->kind = kinds[pick(world, 3)]);
    if (object_keys[table] && pick(world, 6) == 0)
        set(question, object_keys[table], question->object = objects[pick(world, 2)]);
}

static Question whole_table(TapeTable table) {
    Question question = {.table = table, .to = DURATION};
    query_init(&question.query);
    set(&question, "table", query_table_name(table));
    return question;
}

static Question random_question(World *world) {
    Question question = whole_table(TAPE_CPU + (TapeTable)pick(world, TAPE_TABLES - TAPE_CPU));
    if (pick(world, 3))
        set_number(&question, "from", "", question.from = pick(world, DURATION), "us");
    if (pick(world, 3))
        set_number(&question, "to", "",
                   question.to = question.from + 1 + pick(world, DURATION - question.from), "us");
    choose_filters(world, &question);
    choose_keys(world, &question);
    return question;
}

static uint64_t start_of(const TapeSpan *span) {
    return span->length / 1000 > span->end ? 0 : span->end - span->length / 1000;
}

// Returns NULL for a span outside the window. The tape's last moment is in a window that ends
// there.
static const char *type_of(const Question *question, const TapeSpan *span) {
    bool starts_before = start_of(span) < question->from, is_open = question->to == DURATION;
    if ((starts_before && span->end <= question->from) ||
        (!is_open && start_of(span) >= question->to))
        return NULL;
    if (is_open || span->end < question->to)
        return starts_before ? "AOFI" : "AIFI";
    return starts_before ? "AOFO" : "AIFO";
}

static bool is_selected(const World *world, const Question *question, const TapeSpan *span) {
    const TapeThread *lane = &world->lanes[span->thread];
    const char *type = type_of(question, span);
    bool calls = !question->function;
    for (uint32_t stack = span->stack; stack != 0; stack /= 2)
        calls |= functions[stack % 3] == question->function;
    return type && calls && (!question->type || strcmp(type, question->type) == 0) &&
           (!question->at || (start_of(span) <= question->at && question->at <= span->end)) &&
           span->size >= question->least_size &&
           (!question->most_lifetime || span->length / 1000 <= question->most_lifetime) &&
           (!question->tid || question->tid == 100 + lane->base) &&
           (!question->pid || question->pid == 10 + lane->base / 2) &&
           (!question->kind || question->kind == lane->labels.kind) &&
           (!question->object || question->object == lane->labels.object);
}

static uint64_t bits_of(uint64_t value) {
    uint64_t bits = 0;
    for (; value > 0; value /= 2)
        bits++;
    return bits;
}

static bool has_key(const World *world, const Question *question, const Grouping *grouping,
                    const QueryRow *row, QueryKey key, const TapeSpan *span) {
    const TapeThread *lane = &world->lanes[span->thread];
    uint32_t value = row->keys[key];
    switch (key) {
    case QUERY_KEY_TYPE:
        return strcmp(query_type_name((QueryType)value), type_of(question, span)) == 0;
    case QUERY_KEY_PROCESS:
        return value == lane->base / 2;
    case QUERY_KEY_THREAD:
        return value == lane->base;
    case QUERY_KEY_STACK:
        return value == span->stack;
    case QUERY_KEY_WAKER_STACK:
        return value == lane->labels.waker_stack;
    case QUERY_KEY_SIZE:
        return value == bits_of(span->size);
    case QUERY_KEY_LIFETIME:
        return value == bits_of(span->length / 1000);
    case QUERY_KEY_ON_CPU:
        return value == bits_of(span->detail / 1000);
    case QUERY_KEY_FUNCTION:
        return strcmp(grouping_label(grouping, row, key), functions[span->stack % 3]) == 0;
    case QUERY_KEY_LOCK:
    case QUERY_KEY_FILE:
    case QUERY_KEY_DEVICE:
        return strcmp(grouping_label(grouping, row, key),
                      lane->labels.object ? lane->labels.object : "(none)") == 0;
    default:
        return strcmp(grouping_label(grouping, row, key), lane->labels.kind) == 0;
    }
}

static size_t find_row(const World *world, const Question *question, const Grouping *grouping,
                       const TapeSpan *span) {
    const QueryKeys *keys = &question->query.keys;
    for (size_t index = 0; index < grouping->rows.count; index++) {
        size_t same = 0;
        while (same < keys->count && has_key(world, question, grouping,
                                             &grouping->rows.items[index], keys->items[same], span))
            same++;
        if (same == keys->count)
            return index;
    }
    fail_msg("no row has the span that ends at %" PRIu64, span->end);
    return 0;
}

static QueryResult answer(const World *world, const Question *question) {
    QueryResult result;
    Error error;
    if (!query_run(world->tape, &question->query, &result, &error))
        fail_msg("%s", error.message);
    return result;
}

// Returns how many spans were selected.
static uint64_t check_answer(const World *world, const Question *question) {
    QueryResult result = answer(world, question);
    const Grouping *grouping = &result.grouping;
    QueryFigures total = {{0}}, *sums = memory_zeroed(grouping->rows.count, sizeof *sums);
    for (size_t index = 0; index < SPANS; index++) {
        const TapeSpan *span = &world->tables[question->table].items[index];
        if (!is_selected(world, question, span))
            continue;
        QueryFigures own = {{[QUERY_COUNT] = 1, [QUERY_SIZE] = span->size}};
        own.of[QUERY_LATENCY] = question->table == TAPE_BLOCKED ? 0 : span->length;
        query_figures_add(&total, &own);
        query_figures_add(&sums[find_row(world, question, grouping, span)], &own);
    }
    assert_memory_equal(&result.tally.total, &total, sizeof total);
    for (size_t index = 0; index < grouping->rows.count; index++) {
        assert_memory_equal(&grouping->rows.items[index].figures, &sums[index], sizeof *sums);
        assert_true(index == 0 || sums[index].of[QUERY_SIZE] <= sums[index - 1].of[QUERY_SIZE]);
    }
    free(sums);
    query_result_free(&result);
    return total.of[QUERY_COUNT];
}

TEST(windows_filters_and_groups_agree_with_a_replay) {
    size_t answered = 0;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        World world = world_make(seed);
        for (int round = 0; round < 200; round++) {
            Question question = random_question(&world);
            answered += check_answer(&world, &question) > 0;
            query_free(&question.query);
        }
        world_free(&world);
    }
    assert_true(answered > 1000);
}

// What the span adds, in each second, to the microsecond that starts at `time`.
static double rate_at(TapeTable table, const TapeSpan *span, uint64_t time) {
    double length = MAX_OF((double)(table == TAPE_CPU ? span->size : span->length) / 1000, 1);
    double inside = MIN_OF(length - ((double)span->end - (double)time), 1);
    return time > span->end || inside < 0 ? 0 : (double)span->size * inside / length * 1e6;
}

TEST(the_timeline_spreads_each_span_over_its_time) {
    World world = world_make(11);
    for (int round = 0; round < 30; round++) {
        Question question = random_question(&world);
        question.query.timeline_steps = question.to - question.from + 1;
        QueryResult result = answer(&world, &question);
        uint64_t peak = 0;
        for (uint64_t time = question.from; time <= question.to; time++) {
            double rate = 0;
            const TapeSpan *spans = world.tables[question.table].items;
            for (const TapeSpan *span = spans; span < spans + SPANS; span++)
                if (is_selected(&world, &question, span))
                    rate += rate_at(question.table, span, time);
            uint64_t drawn = result.tally.heap.highest[time - question.from];
            assert_in_range(drawn + 1, (uint64_t)rate, (uint64_t)rate + 3);
            peak = MAX_OF(peak, drawn);
        }
        assert_int_equal(result.tally.heap.peak, peak);
        query_result_free(&result);
        query_free(&question.query);
    }
    world_free(&world);
}

TEST(a_malformed_chunk_leaves_the_answer_of_the_sound_part) {
    World world = {.seed = 12};
    Fixture fixture;
    fixture_begin(&fixture);
    define_all(&world, &fixture);
    for (uint64_t end = 10; end <= 50; end += 10) {
        TapeSpan span = {end, 0, end, 0, end == 40 ? STACKS : 1, first_lane(TAPE_IO)};
        tape_writer_span(fixture.writer, TAPE_IO, &span);
        tape_writer_flush(fixture.writer, end);
    }
    world.tape = fixture_finish(&fixture, DURATION);
    Question question = whole_table(TAPE_IO);
    QueryResult result = answer(&world, &question);
    assert_int_equal(result.tally.total.of[QUERY_SIZE], 10 + 20 + 30);
    assert_int_equal(result.tally.window.to.time, 40);
    assert_false(tape_catalog_complete(result.catalog, TAPE_IO));
    query_result_free(&result);
    query_free(&question.query);
    world_free(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_filters_and_groups_agree_with_a_replay),
        cmocka_unit_test(the_timeline_spreads_each_span_over_its_time),
        cmocka_unit_test(a_malformed_chunk_leaves_the_answer_of_the_sound_part),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
