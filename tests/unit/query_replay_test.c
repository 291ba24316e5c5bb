// Random tapes and random questions: the engine must agree with a replay that keeps every block.
#include "query_fixture.h"

enum {
    SEEDS = 60,
    QUESTIONS = 12,
    MODULES = 3,
    FRAMES = 24,
    STACKS = 60,
    PROCESSES = 3,
    THREADS = 6,
    FUNCTIONS = 9,
    MOST_STEPS = 40
};

typedef struct {
    uint32_t module, symbol_count;
    TapeSymbol symbols[3];
} Frame;

typedef struct {
    TapeEvent allocation;
    size_t born, died; // positions among the events; SIZE_MAX if it never died
    uint64_t lifetime;
    bool freed;
} Block;

typedef struct {
    uint64_t random;
    Frame frames[FRAMES];
    TapeStack stacks[STACKS];
    ARRAY_OF(Block) blocks;
    ARRAY_OF(TapeEvent) events;
    ARRAY_OF(uint64_t) live;
    uint64_t time, unknown_frees;
} World;

static const char *const modules[MODULES] = {"/opt/app", "/opt/libone.so", "/opt/libtwo.so"};
static const char *const functions[FUNCTIONS] = {"xmalloc", "std::grow", "parse", "emit", "load",
                                                 "store",   "visit",     "scan",  "main"};
static const char *const files[] = {"src/first.c", "src/second.c"};
static const char *const needles[] = {"parse", "xmalloc", "second", "libtwo", "absent", "s"};

static uint32_t below(World *world, uint64_t limit) {
    world->random = world->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((world->random >> 33) % limit);
}

static void write_code(World *world, Fixture *fixture) {
    for (size_t index = 0; index < MODULES; index++)
        fixture_module(fixture, modules[index]);
    for (size_t index = TAPE_FIRST_FRAME; index < FRAMES; index++) {
        Frame *frame = &world->frames[index];
        *frame = (Frame){.module = below(world, MODULES), .symbol_count = 1 + below(world, 3)};
        for (size_t inner = 0; inner < frame->symbol_count; inner++) {
            frame->symbols[inner].function = functions[below(world, FUNCTIONS)];
            frame->symbols[inner].file = files[below(world, 2)];
            frame->symbols[inner].line = 1 + below(world, 4);
        }
        fixture_frame(fixture, frame->module, index * 16, frame->symbols, frame->symbol_count);
    }
    for (size_t index = 1; index < STACKS; index++) {
        TapeStack *stack = &world->stacks[index];
        if (index <= TAPE_FIRST_FRAME) {
            *stack = (TapeStack){0, (uint32_t)index - 1};
        } else {
            stack->parent = below(world, index);
            stack->frame = TAPE_FIRST_FRAME + below(world, FRAMES - TAPE_FIRST_FRAME);
        }
        tape_writer_add_stack(fixture->writer, stack->parent, stack->frame);
    }
}

static void write_allocation(World *world, TapeWriter *writer) {
    TapeEvent event = {.time = world->time, .kind = TAPE_ALLOCATE};
    event.size = below(world, 4) * UINT64_C(8); // few sizes, so that peaks tie
    if (below(world, 500) == 0)
        event.size <<= 30;
    event.stack = below(world, STACKS);
    event.actor = event.thread = below(world, THREADS);
    event.block = tape_writer_allocate(writer, &event, 16 * (world->blocks.count + 1));
    ARRAY_PUSH(world->blocks, (Block){event, world->events.count, SIZE_MAX, 0, false});
    ARRAY_PUSH(world->live, event.block);
    ARRAY_PUSH(world->events, event);
}

static void write_end_of_block(World *world, TapeWriter *writer, bool may_release) {
    size_t count = world->live.count;
    size_t choice = below(world, 2) ? count - 1 : below(world, count);
    Block *block = &world->blocks.items[world->live.items[choice]];
    world->live.items[choice] = world->live.items[--world->live.count];
    block->died = world->events.count;
    block->lifetime = world->time - block->allocation.time;
    block->freed = !may_release || below(world, 8) != 0;
    TapeEvent event = block->allocation;
    event.time = world->time;
    event.actor = below(world, THREADS);
    event.kind = block->freed ? TAPE_FREE : TAPE_RELEASE;
    tape_writer_free(writer, &event, 16 * (event.block + 1));
    ARRAY_PUSH(world->events, event);
}

static Tape *write_tape(World *world, unsigned seed) {
    Fixture fixture;
    fixture_begin(&fixture);
    write_code(world, &fixture);
    for (uint32_t index = 0; index < PROCESSES; index++)
        fixture_process(&fixture, 100);
    for (uint32_t index = 0; index < THREADS; index++)
        fixture_thread(&fixture, index % PROCESSES, 200 + index);
    static const uint32_t strides[] = {1, 250, QUERY_SHORT_LIFETIME + 1, 333};
    uint32_t stride = strides[seed % COUNT_OF(strides)], allocating = 42 + below(world, 14);
    for (size_t left = seed % 5 ? below(world, 600) : 25000; left > 0; left--) {
        world->time += below(world, 2) * (uint64_t)stride;
        if (below(world, 50) == 0) {
            tape_writer_unknown_free(fixture.writer, world->time, 0);
            world->unknown_frees++;
        } else if (world->live.count == 0 || below(world, 100) < allocating) {
            write_allocation(world, fixture.writer);
        } else {
            write_end_of_block(world, fixture.writer, seed % 3 != 0);
        }
        if (below(world, 200) == 0)
            tape_writer_flush(fixture.writer, world->time);
    }
    world->time += below(world, 100);
    return fixture_finish(&fixture, world->time);
}

static bool stack_contains(const World *world, uint32_t stack, const char *needle) {
    for (; stack > TAPE_FIRST_FRAME; stack = world->stacks[stack].parent) {
        const Frame *frame = &world->frames[world->stacks[stack].frame];
        for (size_t inner = 0; inner < frame->symbol_count; inner++)
            if (strstr(frame->symbols[inner].function, needle) ||
                strstr(frame->symbols[inner].file, needle) ||
                strstr(modules[frame->module], needle))
                return true;
    }
    return false;
}

static const TapeSymbol *site_of(const World *world, uint32_t stack, const Frame **frame) {
    for (uint32_t at = stack; at > TAPE_FIRST_FRAME; at = world->stacks[at].parent) {
        *frame = &world->frames[world->stacks[at].frame];
        for (size_t inner = 0; inner < (*frame)->symbol_count; inner++) {
            const TapeSymbol *symbol = &(*frame)->symbols[inner];
            if (symbol->function != functions[0] && symbol->function != functions[1])
                return symbol;
        }
    }
    *frame = &world->frames[world->stacks[stack].frame];
    return stack > TAPE_FIRST_FRAME ? (*frame)->symbols : NULL;
}

typedef struct {
    char text[256];
} Name;

#define APPEND(name, ...)                                                                          \
    snprintf((name).text + strlen((name).text), sizeof(name).text - strlen((name).text),           \
             __VA_ARGS__)

static Name name_of_block(const World *world, const TapeEvent *block, const QueryKeys *keys) {
    Name name = {"|"};
    const Frame *frame;
    const TapeSymbol *site = site_of(world, block->stack, &frame);
    for (const QueryKey *key = keys->items; key < keys->items + keys->count; key++) {
        if (*key == QUERY_KEY_PROCESS)
            APPEND(name, "%u|", block->thread % PROCESSES);
        else if (*key == QUERY_KEY_THREAD)
            APPEND(name, "%u|", block->thread);
        else if (*key == QUERY_KEY_STACK)
            APPEND(name, "%u|", block->stack);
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
        if (*key == QUERY_KEY_PROCESS || *key == QUERY_KEY_THREAD || *key == QUERY_KEY_STACK)
            APPEND(name, "%u|", row->keys[*key]);
        else
            APPEND(name, "%s|", grouping_label(grouping, row, *key));
    }
    return name;
}

static bool is_selected(const World *world, const Block *block, const Query *query,
                        const char *needle) {
    return !(query->filter.leaked && block->freed) &&
           (!needle || stack_contains(world, block->allocation.stack, needle));
}

// Checks the timeline, and returns the position of the peak, or SIZE_MAX if there is none.
static size_t check_heap(const World *world, const Query *query, const char *needle,
                         const Timeline *heap) {
    uint64_t highest[MOST_STEPS] = {0}, level = 0, peak = 0, peak_time = 0;
    size_t peak_position = SIZE_MAX, step = 0;
    for (size_t position = 0; position < world->events.count; position++) {
        const TapeEvent *event = &world->events.items[position];
        if (!is_selected(world, &world->blocks.items[event->block], query, needle))
            continue;
        while (step < event->time * query->timeline_steps / (world->time + 1))
            highest[++step] = level;
        level += event->kind == TAPE_ALLOCATE ? event->size : 0 - event->size;
        highest[step] = MAX_OF(highest[step], level);
        if (level > peak) {
            peak = level;
            peak_time = event->time;
            peak_position = position;
        }
    }
    while (++step < query->timeline_steps)
        highest[step] = level;
    assert_int_equal(heap->peak, peak);
    assert_int_equal(heap->peak_time, peak_time);
    assert_memory_equal(heap->highest, highest, query->timeline_steps * sizeof *highest);
    return peak_position;
}

static QueryFigures figures_of_block(const Block *block, size_t peak) {
    uint64_t size = block->allocation.size;
    return (QueryFigures){{
        [QUERY_COUNT] = 1,
        [QUERY_SIZE] = size,
        [QUERY_IMPACT] = block->died == SIZE_MAX ? size : 0,
        [QUERY_PEAK] = block->born <= peak && peak < block->died ? size : 0,
        [QUERY_LEAKED] = block->freed ? 0 : size,
        [QUERY_LEAKED_COUNT] = !block->freed,
        [QUERY_SHORT_LIVED] = block->freed && block->lifetime <= QUERY_SHORT_LIFETIME,
    }};
}

static void check_answer(const World *world, const Query *query, const char *needle,
                         const QueryResult *result) {
    size_t peak = check_heap(world, query, needle, &result->tally.heap);
    StringPool names = {0};
    QueryFigures total = {{0}}, *groups = memory_zeroed(world->blocks.count + 2, sizeof *groups);
    for (size_t index = 0; index < world->blocks.count; index++) {
        const Block *block = &world->blocks.items[index];
        if (!is_selected(world, block, query, needle))
            continue;
        Name name = name_of_block(world, &block->allocation, &query->keys);
        QueryFigures figures = figures_of_block(block, peak);
        query_figures_add(&groups[string_pool_add(&names, name.text, sizeof name)], &figures);
        query_figures_add(&total, &figures);
    }
    assert_memory_equal(&result->tally.total, &total, sizeof total);
    assert_int_equal(result->tally.unknown_frees, world->unknown_frees);
    const Grouping *grouping = &result->grouping;
    assert_int_equal(grouping->rows.count, names.texts.count);
    for (size_t index = 0; index < grouping->rows.count; index++) {
        const QueryRow *row = &grouping->rows.items[index];
        Name name = name_of_row(grouping, row, &query->keys);
        QueryFigures *group = &groups[string_pool_add(&names, name.text, sizeof name)];
        assert_memory_equal(&row->figures, group, sizeof *group);
        *group = (QueryFigures){{0}}; // a second row of this name would not match
        assert_true(index == 0 || row[-1].figures.of[query->sort] >= row->figures.of[query->sort]);
    }
    string_pool_free(&names);
    free(groups);
}

static void ask_at_random(World *world, Tape *tape) {
    Query query = {.filter.leaked = below(world, 3) == 0};
    query.sort = (QueryColumn)below(world, QUERY_COLUMN_COUNT);
    query.timeline_steps = below(world, MOST_STEPS);
    for (size_t tries = below(world, 5); tries > 0; tries--) {
        QueryKey key = (QueryKey)below(world, QUERY_KEY_COUNT);
        if (!query_has_key(&query.keys, key))
            query.keys.items[query.keys.count++] = key;
    }
    Error error;
    const char *needle = below(world, 2) ? needles[below(world, COUNT_OF(needles))] : NULL;
    if (needle)
        query.filter.stack = pattern_compile(needle, &error);
    QueryResult result;
    assert_true(query_run(tape, &query, &result, &error));
    assert_true(tape_catalog_complete(result.catalog));
    check_answer(world, &query, needle, &result);
    query_result_free(&result);
    pattern_free(query.filter.stack);
}

static void agrees_with_a_naive_replay(void **state) {
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        World world = {.random = seed};
        Tape *tape = write_tape(&world, seed);
        for (size_t question = 0; question < QUESTIONS; question++)
            ask_at_random(&world, tape);
        tape_close(tape);
        free(world.blocks.items);
        free(world.events.items);
        free(world.live.items);
    }
}

static void freed_set_keeps_no_bits_for_a_wholly_freed_run(void **state) {
    (void)state;
    const uint64_t blocks = 3 * (uint64_t)FREED_PAGE_BLOCKS, survivor = FREED_PAGE_BLOCKS + 7;
    FreedSet set = {0};
    for (uint64_t block = 0; block < blocks; block++)
        if (block != survivor)
            freed_set_add(&set, block);
    freed_set_add(&set, survivor + 1);
    for (uint64_t block = 0; block < 2 * blocks; block++)
        assert_int_equal(freed_set_has(&set, block), block < blocks && block != survivor);
    assert_null(set.items[0].bits);
    assert_null(set.items[2].bits);
    freed_set_free(&set);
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
    timeline_of_resident(&timeline, tape_catalog(tape), 6);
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
        cmocka_unit_test(freed_set_keeps_no_bits_for_a_wholly_freed_run),
        cmocka_unit_test(resident_sizes_add_up_while_their_processes_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
