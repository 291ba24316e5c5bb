// Sites, the runtime's own blocks and matching, on stacks as Microsoft's tools would name them.
#include "query/merge.h"
#include "query/runtime_kept.h"
#include "query_fixture.h"

typedef struct {
    Fixture fixture;
    uint32_t app, ucrt, ntdll, shell;
    uint64_t offset;
    Tape *tape;
    QueryResult result;
} Scene;

static void begin(Scene *scene, const char *program) {
    *scene = (Scene){0};
    fixture_begin(&scene->fixture);
    scene->app = fixture_module(&scene->fixture, program);
    scene->ucrt = fixture_module(&scene->fixture, "C:\\app\\UCRTBASE.DLL");
    scene->ntdll = fixture_module(&scene->fixture, "C:\\WINDOWS\\SYSTEM32\\ntdll.dll");
    scene->shell = fixture_module(&scene->fixture, "C:\\Windows\\System32\\shell32.dll");
    fixture_thread(&scene->fixture, fixture_process(&scene->fixture, 1), 1);
}

// Names are outermost first. "?" has no symbols, "u!f", "n!f" and "s!f" are in the DLLs, and "c!f"
// is in the source of the static runtime.
static uint32_t allocate_in(Scene *scene, const char *path) {
    uint32_t stack = 0;
    char *names = memory_copy_text(path);
    for (char *name = strtok(names, " "); name; name = strtok(NULL, " ")) {
        char place = name[1] == '!' ? name[0] : 0;
        TapeSymbol symbol = {name + (place ? 2 : 0),
                             place == 'c' ? "minkernel\\crts\\ucrt\\src\\a.cpp" : NULL, 0};
        uint32_t module = place == 'u'   ? scene->ucrt
                          : place == 'n' ? scene->ntdll
                          : place == 's' ? scene->shell
                                         : scene->app;
        uint32_t frame = fixture_frame(&scene->fixture, module, ++scene->offset, &symbol,
                                       *symbol.function != '?');
        stack = tape_writer_add_stack(scene->fixture.writer, stack, frame);
    }
    free(names);
    tape_writer_allocate(scene->fixture.writer, TAPE_HEAP, &(TapeEvent){.size = 8, .stack = stack},
                         16 * (uint64_t)stack);
    return stack;
}

static void ask(Scene *scene) {
    scene->tape = fixture_finish(&scene->fixture, 1);
    Query query = {.keys = {{QUERY_KEY_STACK}, 1}, .sort = QUERY_SIZE};
    Error error;
    assert_true(query_run(scene->tape, &query, &scene->result, &error));
}

static void end(Scene *scene) {
    query_result_free(&scene->result);
    tape_close(scene->tape);
}

static void blames_the_program_and_knows_what_runtimes_keep(void **state) {
    (void)state;
    static const struct {
        const char *path, *site;
        bool kept;
    } cases[] = {
        {"main load u!malloc u!?", "load", false},
        {"main load malloc _malloc_base", "load", false},
        {"main load _malloc_dbg heap_alloc_dbg heap_alloc_dbg_internal", "load", false},
        {"main load std::vector<int>::_Emplace_reallocate<int> std::_Allocate<16> u!malloc", "load",
         false},
        {"main load c!_wgetcwd c!common_getcwd<wchar_t> c!_calloc_base", "load", false},
        {"n!LdrInitializeThunk n!? DllMain u!malloc", "DllMain", false},
        {"n!RtlUserThreadStart u!? u!malloc", "malloc", false},
        {"main print_all u!__stdio_common_vfprintf u!? u!_malloc_base", "print_all", true},
        {"main greet c!puts c!__acrt_stdio_allocate_buffer_nolock c!_calloc_base", "greet", true},
        {"main fputs_twice u!malloc", "fputs_twice", false},
        {"main n!LdrLoadDll n!? s!? u!calloc", "main", true},
        {"main s!SHGetKnownFolderPath u!calloc", "main", false},
    };
    Scene scene;
    begin(&scene, "C:\\app\\app.exe");
    uint32_t stacks[COUNT_OF(cases)];
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        stacks[index] = allocate_in(&scene, cases[index].path);
    ask(&scene);
    RuntimeKept kept;
    runtime_kept_init(&kept, scene.result.catalog);
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        const char *site =
            stack_call(scene.result.catalog, sites_of(&scene.result.sites, stacks[index])).function;
        assert_string_equal(site ? site : "?", cases[index].site);
        if (runtime_kept_has(&kept, stacks[index]) != cases[index].kept)
            fail_msg("wrong about %s", cases[index].path);
    }
    runtime_kept_free(&kept);
    end(&scene);
}

static void matches_calls_across_builds(void **state) {
    (void)state;
    Scene old, new;
    begin(&old, "C:\\app\\app.exe");
    allocate_in(&old, "? run::__l2::<lambda_0123456789abcdef0123456789abcdef>::operator() a");
    ask(&old);
    begin(&new, "D:\\APP.EXE");
    allocate_in(&new, "? run::__l14::<lambda_fedcba9876543210fedcba9876543210>::operator() b");
    ask(&new);
    Merge merge;
    merge_build(&merge, (const QueryResult *[]){&new.result, &old.result});
    assert_int_equal(merge.catalog.stacks.count, 5); // the empty one, two shared calls, a and b
    merge_free(&merge);
    end(&old);
    end(&new);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blames_the_program_and_knows_what_runtimes_keep),
        cmocka_unit_test(matches_calls_across_builds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
