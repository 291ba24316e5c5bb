// Which call a stack is blamed on, and which callers stand beside it.
#include "query/context.h"
#include "query_fixture.h"

typedef struct {
    Fixture fixture;
    uint32_t app, libc;
    uint64_t offset;
    Tape *tape;
    QueryResult result;
} Scene;

static void begin(Scene *scene) {
    *scene = (Scene){0};
    fixture_begin(&scene->fixture);
    scene->app = fixture_module(&scene->fixture, "/opt/app");
    scene->libc = fixture_module(&scene->fixture, "/lib/libc.so.6");
    fixture_thread(&scene->fixture, fixture_process(&scene->fixture, 1), 1);
}

// A NULL function makes a frame without symbols.
static uint32_t call(Scene *scene, uint32_t parent, uint32_t module, const char *function) {
    TapeSymbol symbol = {function, NULL, 0};
    uint32_t frame = fixture_frame(&scene->fixture, module, ++scene->offset, &symbol, !!function);
    return tape_writer_add_stack(scene->fixture.writer, parent, frame);
}

static uint32_t allocate(Scene *scene, uint32_t stack, uint64_t size) {
    tape_writer_allocate(scene->fixture.writer, TAPE_HEAP,
                         &(TapeEvent){.size = size, .stack = stack}, 16 * (uint64_t)stack);
    return stack;
}

// Allocates through functions named outermost first: "?" has no symbols, and "libc:f" is in libc.
static uint32_t allocate_in(Scene *scene, uint64_t size, const char *path) {
    uint32_t stack = 0;
    char *names = memory_copy_text(path);
    for (char *name = strtok(names, " "); name; name = strtok(NULL, " ")) {
        bool in_libc = strncmp(name, "libc:", 5) == 0;
        name += in_libc ? 5 : 0;
        stack = call(scene, stack, in_libc ? scene->libc : scene->app, *name == '?' ? NULL : name);
    }
    free(names);
    return allocate(scene, stack, size);
}

static void ask(Scene *scene) {
    scene->tape = fixture_finish(&scene->fixture, 1);
    Query query = {.keys = {{QUERY_KEY_FUNCTION}, 1}, .sort = QUERY_SIZE};
    Error error;
    assert_true(query_run(scene->tape, &query, &scene->result, &error));
}

static void end(Scene *scene) {
    query_result_free(&scene->result);
    tape_close(scene->tape);
}

static const char *function_at(const Scene *scene, StackPosition position) {
    const char *function = stack_call(scene->result.catalog, position).function;
    return function ? function : "?";
}

static void blames_the_innermost_own_call(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"main load xstrdup xmalloc", "load"},
        {"main load libc:fopen libc:?", "load"},
        {"main std::sort compare", "compare"},
        {"main libc:qsort ?", "?"},
        {"main load PyObject_Malloc ? ?", "load"},
        {"main load PyObject_Malloc ? ? ?", "?"},
        {"main load xmalloc on_low_memory", "on_low_memory"},
        {"_start libc:exit libc:flush", "flush"},
        {"main lonely_malloc", "lonely_malloc"},
        {"main first shared_malloc raw_alloc", "first"},
        {"main second shared_malloc", "second"},
        {"main third shared_malloc", "third"},
    };
    Scene scene;
    begin(&scene);
    uint32_t stacks[COUNT_OF(cases)];
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        stacks[index] = allocate_in(&scene, 8, cases[index][0]);
    ask(&scene);
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        assert_string_equal(function_at(&scene, sites_of(&scene.result.sites, stacks[index])),
                            cases[index][1]);
    end(&scene);
}

static void follows_the_heaviest_callers(void **state) {
    (void)state;
    Scene scene;
    begin(&scene);
    allocate_in(&scene, 40, "main rare add std::grow");
    allocate_in(&scene, 30, "main left often std::each add add std::push std::grow");
    allocate_in(&scene, 41, "main right often often add std::push std::grow");
    ask(&scene);
    const QueryRow *row = &scene.result.grouping.rows.items[0];
    Context context = context_of_row(&scene.result, row, QUERY_SIZE);
    assert_string_equal(function_at(&scene, context.site), "add");
    assert_string_equal(function_at(&scene, context.callee), "std::push");
    assert_int_equal(context.caller_count, 3);
    assert_string_equal(function_at(&scene, context.callers[0].position), "often");
    assert_int_equal(context.callers[0].weight, 71);
    assert_string_equal(function_at(&scene, context.callers[1].position), "right");
    assert_int_equal(context.callers[1].weight, 41);
    assert_string_equal(function_at(&scene, context.callers[2].position), "main");
    end(&scene);
}

static void passes_over_nameless_callers_on_the_way_to_a_name(void **state) {
    (void)state;
    Scene scene;
    begin(&scene);
    allocate_in(&scene, 8, "? ? execute ? ? ?");
    ask(&scene);
    Context context = context_of_row(&scene.result, scene.result.grouping.rows.items, QUERY_SIZE);
    assert_int_equal(context.caller_count, 3);
    assert_string_equal(function_at(&scene, context.callers[0].position), "execute");
    assert_true(context.callers[0].after_gap);
    assert_false(context.callers[1].after_gap);
    end(&scene);
}

static void finds_a_site_under_a_very_deep_cut_stack(void **state) {
    (void)state;
    Scene scene;
    begin(&scene);
    uint32_t stack = tape_writer_add_stack(scene.fixture.writer, 0, TAPE_FRAME_CUT);
    stack = call(&scene, stack, scene.app, "copy_tree");
    for (size_t depth = 0; depth < 100000; depth++)
        stack = call(&scene, stack, scene.app, "std::_Rb_tree<int>::_M_copy()");
    allocate(&scene, stack, 8);
    ask(&scene);
    Context context = context_of_row(&scene.result, scene.result.grouping.rows.items, QUERY_SIZE);
    assert_string_equal(function_at(&scene, context.site), "copy_tree");
    assert_int_equal(context.caller_count, 0);
    assert_int_equal(stack_ending(scene.result.catalog, stack), STACK_CUT);
    end(&scene);
}

static void misses_symbols_only_where_a_site_lacks_them(void **state) {
    (void)state;
    Scene scene;
    begin(&scene);
    allocate_in(&scene, 8, "libc:? libc:?");
    allocate_in(&scene, 9, "libc:? ?");
    ask(&scene);
    bool *lacking = query_modules_lacking_symbols(&scene.result);
    assert_true(lacking[scene.app]);
    assert_false(lacking[scene.libc]);
    const Grouping *grouping = &scene.result.grouping;
    assert_string_equal(grouping_label(grouping, grouping->rows.items, QUERY_KEY_FUNCTION),
                        "app+0x4");
    free(lacking);
    end(&scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blames_the_innermost_own_call),
        cmocka_unit_test(follows_the_heaviest_callers),
        cmocka_unit_test(passes_over_nameless_callers_on_the_way_to_a_name),
        cmocka_unit_test(finds_a_site_under_a_very_deep_cut_stack),
        cmocka_unit_test(misses_symbols_only_where_a_site_lacks_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
