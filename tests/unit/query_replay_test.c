// Random tapes and random questions: the engine must agree with a replay that keeps every block.
#include "query_world.h"

#include "query/blocks.h"

#include <inttypes.h>

enum {
    SEEDS = 60,
    QUESTIONS = 40,
    MOST_STEPS = 40
};

static const char *const needles[] = {"parse", "xmalloc", "second", "libtwo", "absent", "s"};

typedef struct {
    char text[256];
} Name;

#define APPEND(name, ...)                                                                          \
    snprintf((name).text + strlen((name).text), sizeof(name).text - strlen((name).text),           \
             __VA_ARGS__)

typedef struct {
    size_t position;
    uint64_t time;
    Name text;
} Moment;

// A question as the naive replay takes it.
typedef struct {
    Query query;
    Moment from, to, at;
    const char *needle, *suppressed;
    uint32_t process, thread; // TAPE_NONE for all
    bool *selected;           // by block
    size_t peak;              // the position just after it
} Question;

static uint64_t lifetime_of(const World *world, const Block *block) {
    return block->died == SIZE_MAX ? world->time - block->allocation.time : block->lifetime;
}

static QueryType type_of(const Question *question, const Block *block) {
    bool freed_inside = block->died < question->to.position;
    if (block->born >= question->from.position)
        return freed_inside ? QUERY_AIFI : QUERY_AIFO;
    return freed_inside ? QUERY_AOFI : QUERY_AOFO;
}

static unsigned class_of(uint64_t value) {
    unsigned bits = 0;
    for (; value > 0; value /= 2)
        bits++;
    return bits;
}

static Name name_of_block(const World *world, const Question *question, const Block *block) {
    const QueryKeys *keys = &question->query.keys;
    const TapeEvent *event = &block->allocation;
    const uint32_t numbers[QUERY_KEY_COUNT] = {[QUERY_KEY_TYPE] = 1 + type_of(question, block),
                                               [QUERY_KEY_PROCESS] = 1 + event->thread % PROCESSES,
                                               [QUERY_KEY_THREAD] = 1 + event->thread,
                                               [QUERY_KEY_STACK] = 1 + event->stack,
                                               [QUERY_KEY_SIZE] = 1 + class_of(event->size),
                                               [QUERY_KEY_LIFETIME] =
                                                   1 + class_of(lifetime_of(world, block))};
    Name name = {"|"};
    const Frame *frame;
    const TapeSymbol *site = site_of(world, event->stack, &frame);
    for (const QueryKey *key = keys->items; key < keys->items + keys->count; key++) {
        if (numbers[*key] != 0)
            APPEND(name, "%u|", numbers[*key] - 1);
        else if (*key == QUERY_KEY_HEAP || *key == QUERY_KEY_TAG)
            APPEND(name, "%s|", *key == QUERY_KEY_HEAP ? "malloc" : "(none)");
        else if (!site)
            APPEND(name, "(no stack)|");
        else if (*key == QUERY_KEY_LINE)
            APPEND(name, "%s:%u|", site->file, site->line);
        else
            APPEND(name, "%s|",
                   *key == QUERY_KEY_MODULE ? modules[frame->module] + strlen("/opt/")
                                            : site->function);
    }
    return name;
}

static Name name_of_row(const Grouping *grouping, const QueryRow *row, const QueryKeys *keys) {
    Name name = {"|"};
    for (const QueryKey *key = keys->items; key < keys->items + keys->count; key++) {
        if (*key >= QUERY_KEY_HEAP && *key <= QUERY_KEY_LINE)
            APPEND(name, "%s|", grouping_label(grouping, row, *key));
        else
            APPEND(name, "%u|", row->keys[*key]);
    }
    return name;
}

static bool within(QueryRange range, uint64_t value) {
    return !range.given || (range.least <= value && value <= range.most);
}

static bool is_selected(const World *world, const Question *question, const Block *block) {
    const QueryFilter *filter = &question->query.filter;
    const TapeEvent *event = &block->allocation;
    size_t at = question->at.position;
    return block->born < question->to.position && block->died >= question->from.position &&
           (!filter->at || (block->born < at && block->died >= at)) &&
           (!filter->types || filter->types & 1U << type_of(question, block)) &&
           !(filter->leaked && block->freed) && within(filter->size, event->size) &&
           within(filter->lifetime, lifetime_of(world, block)) &&
           (question->thread == TAPE_NONE || event->thread == question->thread) &&
           (question->process == TAPE_NONE || event->thread % PROCESSES == question->process) &&
           (!question->needle || stack_contains(world, event->stack, question->needle)) &&
           (!question->suppressed || block->freed ||
            !stack_contains(world, event->stack, question->suppressed));
}

static uint64_t change_by(const TapeEvent *event, const bool *selected) {
    if (event->kind == TAPE_UNKNOWN_FREE || (selected && !selected[event->block]))
        return 0;
    return event->kind == TAPE_ALLOCATE ? event->size : 0 - event->size;
}

static uint64_t level_at(const World *world, size_t position, const bool *selected) {
    uint64_t level = 0;
    for (size_t index = 0; index < position; index++)
        level += change_by(&world->events.items[index], selected);
    return level;
}

static Moment peak_between(const World *world, Moment from, size_t to, const bool *selected) {
    uint64_t level = level_at(world, from.position, selected), peak = level;
    for (size_t index = from.position; index < to; index++) {
        level += change_by(&world->events.items[index], selected);
        if (level > peak) {
            peak = level;
            from = (Moment){index + 1, world->events.items[index].time, {"peak"}};
        }
    }
    return from;
}

// A chunk's pieces may move a height by one step.
static void check_timeline(const World *world, const Question *question, const Timeline *heap) {
    size_t steps = question->query.timeline_steps, step = 0;
    uint64_t level = level_at(world, question->from.position, question->selected);
    uint64_t highest[MOST_STEPS + 2] = {0, level}, length = question->to.time - question->from.time;
    for (size_t index = question->from.position; index < question->to.position; index++) {
        const TapeEvent *event = &world->events.items[index];
        while (step < (event->time - question->from.time) * steps / (length + 1))
            highest[1 + ++step] = level;
        level += change_by(event, question->selected);
        highest[1 + step] = MAX_OF(highest[1 + step], level);
    }
    while (++step < steps)
        highest[1 + step] = level;
    for (step = 0; step < steps; step++) {
        const uint64_t *near = heap->highest + step;
        uint64_t most_drawn =
            MAX_OF(near[step > 0 ? -1 : 0], MAX_OF(*near, near[step + 1 < steps]));
        assert_true(highest[1 + step] <= most_drawn);
        assert_true(*near <= MAX_OF(highest[step], MAX_OF(highest[step + 1], highest[step + 2])));
    }
}

static QueryFigures figures_of_block(const Question *question, const Block *block) {
    uint64_t size = block->allocation.size;
    QueryType type = type_of(question, block);
    return (QueryFigures){{
        [QUERY_COUNT] = 1,
        [QUERY_SIZE] = size,
        [QUERY_IMPACT] = size * (type == QUERY_AIFO) - size * (type == QUERY_AOFI),
        [QUERY_PEAK] = block->born < question->peak && block->died >= question->peak ? size : 0,
        [QUERY_LEAKED] = block->freed ? 0 : size,
        [QUERY_LEAKED_COUNT] = !block->freed,
        [QUERY_SHORT_LIVED] = block->freed && block->lifetime <= TAPE_BRIEF_LIFETIME,
    }};
}

static void assert_same_figures(const QueryFigures *found, const QueryFigures *expected) {
    for (QueryColumn column = 0; column < QUERY_COLUMN_COUNT; column++)
        if (column != QUERY_GROWTH && found->of[column] != expected->of[column])
            fail_msg("%s is %" PRId64 ", not %" PRId64, query_column_name(column),
                     (int64_t)found->of[column], (int64_t)expected->of[column]);
}

static void check_groups(const World *world, const Question *question, const QueryResult *result) {
    StringPool names = {0};
    QueryFigures total = {{0}}, *groups = memory_zeroed(world->blocks.count + 2, sizeof *groups);
    for (size_t index = 0; index < world->blocks.count; index++) {
        if (!question->selected[index])
            continue;
        Name name = name_of_block(world, question, &world->blocks.items[index]);
        QueryFigures figures = figures_of_block(question, &world->blocks.items[index]);
        query_figures_add(&groups[string_pool_add(&names, name.text, sizeof name)], &figures);
        query_figures_add(&total, &figures);
    }
    assert_same_figures(&result->tally.total, &total);
    const Grouping *grouping = &result->grouping;
    QueryColumn sort = question->query.sort;
    assert_int_equal(grouping->rows.count, names.texts.count);
    for (size_t index = 0; index < grouping->rows.count; index++) {
        const QueryRow *row = &grouping->rows.items[index];
        Name name = name_of_row(grouping, row, &question->query.keys);
        QueryFigures *group = &groups[string_pool_add(&names, name.text, sizeof name)];
        assert_same_figures(&row->figures, group);
        *group = (QueryFigures){{0}}; // a second row of this name would not match
        assert_true(index == 0 ||
                    (int64_t)row[-1].figures.of[sort] >= (int64_t)row->figures.of[sort]);
    }
    string_pool_free(&names);
    free(groups);
}

static void check_older_blocks(const World *world, const Question *question,
                               const QueryResult *result) {
    uint64_t older = 0;
    for (size_t index = 0; index < world->blocks.count; index++)
        older +=
            question->selected[index] && world->blocks.items[index].born < question->from.position;
    for (size_t index = 0; index < result->tally.cells.count; index++)
        older -= result->tally.cells.items[index].older;
    assert_int_equal(older, 0);
}

typedef struct {
    const World *world;
    const Question *question;
    size_t count;
    int64_t last_rank;
} Listing;

static bool check_block(void *context, const QueryBlock *found) {
    Listing *listing = context;
    const Block *block = &listing->world->blocks.items[found->block];
    assert_true(listing->question->selected[found->block]);
    listing->question->selected[found->block] = false;
    QueryFigures figures = blocks_figures(found);
    QueryFigures expected = figures_of_block(listing->question, block);
    assert_same_figures(&figures, &expected);
    assert_int_equal(found->address, 16 * (found->block + 1));
    assert_int_equal(found->born, block->allocation.time);
    assert_int_equal(found->lifetime, lifetime_of(listing->world, block));
    assert_int_equal(found->type, type_of(listing->question, block));
    assert_true((int64_t)figures.of[listing->question->query.sort] <= listing->last_rank);
    listing->last_rank = (int64_t)figures.of[listing->question->query.sort];
    listing->count++;
    return true;
}

static void check_blocks(World *world, Tape *tape, const Question *question,
                         const QueryResult *result) {
    size_t top = below(world, 2) ? SIZE_MAX : below(world, 40);
    Listing listing = {world, question, 0, INT64_MAX};
    blocks_walk_sorted(tape, &question->query, result, top, check_block, &listing);
    assert_int_equal(listing.count, MIN_OF(top, result->tally.total.of[QUERY_COUNT]));
    for (size_t index = 0; index < world->blocks.count; index++) {
        QueryFigures figures = figures_of_block(question, &world->blocks.items[index]);
        assert_true(!question->selected[index] ||
                    (int64_t)figures.of[question->query.sort] <= listing.last_rank);
    }
}

static Moment random_moment(World *world) {
    Moment moment = {0, 0, {""}};
    uint32_t kind = below(world, 8);
    if (kind == 0)
        return (Moment){0, 0, {"start"}};
    if (kind == 1)
        return (Moment){world->events.count, world->time, {"end"}};
    if (kind == 2)
        return peak_between(world, (Moment){0, 0, {"peak"}}, world->events.count, NULL);
    if (kind < 5 && world->mark_count > 0) {
        uint32_t mark = below(world, world->mark_count);
        moment = (Moment){world->marks[mark], world->mark_times[mark], {""}};
        APPEND(moment.text, "mark:here#%u", mark + 1);
        return moment;
    }
    moment.time = below(world, world->time + 1);
    APPEND(moment.text, "%" PRIu64 "us", moment.time);
    while (moment.position < world->events.count &&
           world->events.items[moment.position].time < moment.time)
        moment.position++;
    return moment;
}

static void set(Question *question, const char *option, const char *format, ...) {
    char value[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    Error error;
    if (!query_set(&question->query, option, value, &error))
        fail_msg("%s", error.message);
}

static void choose_window(World *world, Question *question) {
    Moment one = random_moment(world), other = random_moment(world);
    if (below(world, 4) == 0) {
        one = (Moment){0, 0, {"start"}};
        other = (Moment){world->events.count, world->time, {"end"}};
    }
    bool ordered =
        one.position != other.position ? one.position < other.position : one.time <= other.time;
    question->from = ordered ? one : other;
    question->to = ordered ? other : one;
    set(question, "from", "%s", question->from.text.text);
    set(question, "to", "%s", question->to.text.text);
}

static void choose_filter(World *world, Question *question) {
    QueryFilter *filter = &question->query.filter;
    filter->leaked = below(world, 6) == 0;
    filter->types = below(world, 4) == 0 ? below(world, 16) : 0;
    if (below(world, 5) == 0) {
        question->at = random_moment(world);
        set(question, "at", "%s", question->at.text.text);
    }
    if (below(world, 5) == 0)
        set(question, "size", "%u..%u", below(world, 10), 10 + below(world, 20));
    if (below(world, 4) == 0)
        set(question, "lifetime", below(world, 2) ? "%uus.." : "..%uus",
            below(world, below(world, 2) ? 2000 : world->time + 1));
    if (below(world, 5) == 0)
        set(question, "thread", "%u", 200 + (question->thread = below(world, 2)));
    if (below(world, 5) == 0)
        set(question, "process", "%u", 100 + (question->process = below(world, 2)));
    if (below(world, 4) == 0)
        set(question, "stack", "%s", question->needle = needles[below(world, COUNT_OF(needles))]);
    if (below(world, 6) == 0) {
        question->suppressed = needles[below(world, COUNT_OF(needles))];
        ARRAY_PUSH(filter->suppressions, memory_copy_text(question->suppressed));
    }
}

static void choose_shape(World *world, Query *query) {
    query->sort = (QueryColumn)below(world, QUERY_GROWTH);
    query->timeline_steps = below(world, 2) ? below(world, MOST_STEPS) : below(world, 3);
    query->skip_growth = below(world, 2);
    if (below(world, 2))
        query->keys.items[query->keys.count++] = QUERY_KEY_TYPE;
    for (size_t tries = below(world, 7); tries > 0; tries--) {
        QueryKey key = (QueryKey)below(world, QUERY_KEY_COUNT);
        if (!query_has_key(&query->keys, key) && query_table_has_key(TAPE_HEAP, key))
            query->keys.items[query->keys.count++] = key;
    }
}

static void ask_at_random(World *world, Tape *tape) {
    Question question = {.process = TAPE_NONE, .thread = TAPE_NONE};
    query_init(&question.query);
    choose_window(world, &question);
    bool filtered = below(world, 2);
    if (filtered)
        choose_filter(world, &question);
    choose_shape(world, &question.query);
    question.selected = memory_zeroed(world->blocks.count, sizeof(bool));
    for (size_t index = 0; index < world->blocks.count; index++)
        question.selected[index] = is_selected(world, &question, &world->blocks.items[index]);
    Moment peak = peak_between(world, question.from, question.to.position, question.selected);
    question.peak = peak.position;

    QueryResult result;
    Error error;
    if (!query_run(tape, &question.query, &result, &error))
        fail_msg("%s", error.message);
    assert_true(tape_catalog_complete(result.catalog, TAPE_HEAP));
    assert_int_equal(result.tally.peak.event, peak.position);
    assert_int_equal(result.tally.heap.peak_time, peak.time);
    if (!filtered)
        assert_int_equal(result.tally.total.of[QUERY_IMPACT],
                         level_at(world, question.to.position, NULL) -
                             level_at(world, question.from.position, NULL));
    uint64_t unknown_frees = 0;
    for (size_t index = question.from.position; index < question.to.position; index++)
        unknown_frees += world->events.items[index].kind == TAPE_UNKNOWN_FREE;
    assert_int_equal(result.tally.unknown_frees, unknown_frees);
    check_timeline(world, &question, &result.tally.heap);
    check_groups(world, &question, &result);
    check_older_blocks(world, &question, &result);
    if (below(world, 4) == 0)
        check_blocks(world, tape, &question, &result);
    query_result_free(&result);
    query_free(&question.query);
    free(question.selected);
}

static void agrees_with_a_naive_replay(void **state) {
    (void)state;
    size_t chunks = 0, with_cells = 0;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        World world = {.random = seed};
        Tape *tape = write_tape(&world, seed);
        for (size_t index = 0; index < tape_batch_count(tape); index++, chunks++)
            with_cells += tape_outline(tape, index)->has_cells;
        for (size_t question = 0; question < QUESTIONS; question++)
            ask_at_random(&world, tape);
        tape_close(tape);
        free(world.blocks.items);
        free(world.events.items);
        free(world.live.items);
    }
    assert_in_range(with_cells, chunks / 4, chunks * 3 / 4);
}

static void block_set_keeps_no_bits_for_a_full_run(void **state) {
    (void)state;
    const uint64_t blocks = 3 * (uint64_t)BLOCK_SET_PAGE, missing = BLOCK_SET_PAGE + 7;
    BlockSet set = {0};
    for (uint64_t block = 0; block < blocks; block++)
        block_set_toggle(&set, block, true);
    block_set_toggle(&set, missing, true);
    block_set_toggle(&set, missing + 1, false);
    for (uint64_t block = 0; block < 2 * blocks; block++)
        assert_int_equal(block_set_has(&set, block), block < blocks && block != missing);
    assert_null(set.items[0].bits);
    assert_null(set.items[2].bits);
    block_set_free(&set);
}

static void resident_sizes_add_up_while_their_processes_run(void **state) {
    (void)state;
    Fixture fixture;
    fixture_begin(&fixture);
    uint32_t parent = fixture_process(&fixture, 1), child = fixture_process(&fixture, 2);
    tape_writer_resident(fixture.writer, &(TapeResident){0, 100, parent});
    tape_writer_resident(fixture.writer, &(TapeResident){12, 50, child});
    tape_writer_end_process(fixture.writer, child, 25);
    tape_writer_resident(fixture.writer, &(TapeResident){41, 120, parent});
    Tape *tape = fixture_finish(&fixture, 59);
    Timeline timeline;
    timeline_init(&timeline, 0, 59, 6);
    timeline_draw_resident(&timeline, tape_catalog(tape));
    const uint64_t expected[] = {100, 150, 150, 100, 120, 120};
    assert_memory_equal(timeline.highest, expected, sizeof expected);
    assert_int_equal(timeline.peak, 150);
    assert_int_equal(timeline.peak_time, 12);
    timeline_free(&timeline);
    tape_close(tape);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_naive_replay),
        cmocka_unit_test(block_set_keeps_no_bits_for_a_full_run),
        cmocka_unit_test(resident_sizes_add_up_while_their_processes_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
