#include "base/memory.h"
#include "query/pattern.h"
#include "query/short_name.h"
#include "query/wrappers.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static void shortens_names(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"main", "main"},
        {"__GI__IO_fputs", "fputs"},
        {"grow.part.0", "grow.part.0"},
        {"f(int, char const*)", "f"},
        {"f(int) [clone .isra.0] [clone .cold]", "f"},
        {"Table::find(int) const &", "Table::find"},
        {"name[abi:cxx11](int)", "name"},
        {"(anonymous namespace)::Pass::run()", "Pass::run"},
        {"a::(anonymous namespace)::f()", "a::f"},
        {"std::__cxx11::list<int, std::allocator<int> >::push_back(int const&)",
         "std::list<>::push_back"},
        {"apply<void (*)(A<int>), ((1)>(2))>(void (*)(int))", "apply<>"},
        {"std::map<int, int>::operator[](int&&)", "std::map<>::operator[]"},
        {"Less::operator()(int, int) const", "Less::operator()"},
        {"Out::operator<<(long)", "Out::operator<<"},
        {"operator< <int>(A<int>, A<int>)", "operator< <>"},
        {"Handle<T>::operator->()", "Handle<>::operator->"},
        {"operator new[](unsigned long)", "operator new[]"},
        {"cooperator<int>(int)", "cooperator<>"},
        {"run(int)::{lambda(char)#1}::operator()(char) const", "run::{lambda#1}::operator()"},
        {"app::load::h0123456789abcdef", "app::load"},
        {"app::main::{{closure}}", "app::main::{{closure}}"},
        {"app[3c1f]::load::<u8, fn(u8) -> u8>", "app::load"},
        {"<app::Node<T> as core::clone::Clone>::clone", "app::Node<>::clone"},
        {"<&mut app::Out as core::fmt::Write>::write_str", "app::Out::write_str"},
        {"<T as alloc::string::ToString>::to_string", "alloc::string::ToString::to_string"},
        {"<alloc::vec::Vec<u8>>::push", "alloc::vec::Vec<>::push"},
        {"alloc::slice::<impl [T]>::to_vec", "alloc::slice::to_vec"},
        {"std::vector<int,std::allocator<int> >::_Emplace_reallocate<int const &>",
         "std::vector<>::_Emplace_reallocate<>"},
        {"`anonymous namespace'::Pass::run", "Pass::run"},
        {"run::__l2::<lambda_1>::operator()", "run::{lambda#1}::operator()"},
        {"<lambda_0123456789abcdef0123456789abcdef>::operator()", "{lambda}::operator()"},
        {"std::invoke<<lambda_1> &,int>", "std::invoke<>"},
        {"Shop::`scalar deleting destructor'", "Shop::`scalar deleting destructor'"},
        {"__lock::__l::take", "__lock::__l::take"},
        {"-[View draw]", "-[View draw]"},
        {"<module>", "<module>"},
        {"<script>run(1)</script>", "<script>run(1)</script>"},
        {"<", "<"},
        {"", ""},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        char *name = short_name(cases[index][0]);
        assert_string_equal(name, cases[index][1]);
        free(name);
    }
}

static void shortens_any_text_without_losing_all_of_it(void **state) {
    (void)state;
    static const char *const pieces[] = {
        "<",       ">", "(",    ")",        "[",   "]", "{", "}", "::",   " as ",  "operator",
        " [clone", "`", "__l2", "<lambda_", "::h", "a", "-", "&", "\xff", " const"};
    uint64_t random = 1;
    for (size_t round = 0; round < 50000; round++) {
        char text[256], *end = text;
        for (size_t count = 1 + round % 20; count > 0; count--) {
            random = random * 6364136223846793005U + 1;
            const char *piece = pieces[(random >> 33) % COUNT_OF(pieces)];
            memcpy(end, piece, strlen(piece) + 1);
            end += strlen(piece);
        }
        char *exact = memory_copy_text(text), *name = short_name(exact);
        assert_in_range(strlen(name), 1, 2 * strlen(text));
        assert_in_range(wrappers_function_role(exact), ROLE_OWN, ROLE_ALLOCATOR);
        free(name);
        free(exact);
    }
}

static void expect_role(Role role, const char *const *names) {
    for (; *names; names++)
        if (wrappers_function_role(*names) != role)
            fail_msg("%s has role %d, not %d", *names, wrappers_function_role(*names), role);
}

static void knows_the_roles_of_functions(void **state) {
    (void)state;
    expect_role(ROLE_ALLOCATOR,
                (const char *[]){"xmalloc", "xrealloc.part.0", "strdup", "__rust_alloc_zeroed",
                                 "operator new(unsigned long)", "Node::operator new(unsigned long)",
                                 "PyObject_Malloc", "sqlite3DbMallocRawNN", "g_malloc0", "zcalloc",
                                 "_malloc_base", "_calloc_dbg", "operator new[]",
                                 "heap_alloc_dbg_internal",
                                 "llvm::BumpPtrAllocatorImpl<A, 4096ul>::Allocate(long)", NULL});
    expect_role(ROLE_LIBRARY,
                (const char *[]){"std::vector<int>::push_back(int const&)",
                                 "__gnu_cxx::new_allocator<int>::allocate(unsigned long)",
                                 "alloc::raw_vec::finish_grow", "hashbrown::raw::RawTable<T>::new",
                                 "<alloc::string::String as core::clone::Clone>::clone",
                                 "llvm::SmallVectorBase<unsigned int>::grow_pod(void*)", NULL});
    expect_role(ROLE_SUSPECT,
                (const char *[]){"checked_malloc", "pool_alloc_zeroed", "MEM_ALLOC", "safeStrdup",
                                 "allocate_or_die", "game::Arena::push(unsigned long)",
                                 "base::FlatMap<int, int>::insert(int)", NULL});
    expect_role(ROLE_OWN, (const char *[]){
                              "main", "grow", "alloc_node", "SymbolTable::add(int)", "stdio_open",
                              "load(std::vector<int, std::allocator<int> >&)", "score::add()",
                              "<app::Node as core::clone::Clone>::clone", "", "::", NULL});
}

static void knows_the_files_of_runtimes(void **state) {
    (void)state;
    assert_true(wrappers_is_library_module("/lib/x86_64-linux-gnu/libc.so.6"));
    assert_true(wrappers_is_library_module("C:\\Windows\\System32\\KERNEL32.DLL"));
    assert_false(wrappers_is_library_module("/usr/lib/libcurl.so.4"));
    assert_false(wrappers_is_library_module("/libc.so.6/app"));
    assert_true(wrappers_is_library_file("/usr/include/c++/12/bits/stl_vector.h"));
    assert_true(wrappers_is_library_file("/rustc/90b35a62/library/alloc/src/vec/mod.rs"));
    assert_true(wrappers_is_library_file("C:\\VS\\VC\\Tools\\MSVC\\14.38\\include\\xmemory"));
    assert_true(wrappers_is_library_file("minkernel\\crts\\ucrt\\src\\appcrt\\heap\\malloc.cpp"));
    assert_true(wrappers_is_library_module("C:\\Windows\\SysWOW64\\OLEAUT32.dll"));
    assert_false(wrappers_is_library_file("C:\\app\\include\\vector"));
    assert_false(wrappers_is_library_file("/src/app/include/vector.h"));
}

static void patterns_search_past_invalid_text_and_report_their_faults(void **state) {
    (void)state;
    Error error;
    bool found = false;
    Pattern *pattern = pattern_compile("gr.w\\b", &error);
    assert_true(pattern_search(pattern, "\xff\xfe gr\xc3\xb6w(int)", &found, &error));
    assert_true(found);
    pattern_free(pattern);

    assert_null(pattern_compile("f(int", &error));
    assert_non_null(strstr(error.message, "'f(int' is not a regular expression"));

    pattern = pattern_compile("(*LIMIT_MATCH=1000)^(\\w+\\w+)+$", &error);
    assert_false(
        pattern_search(pattern, "a_long_name_of_many_letters_and_words()", &found, &error));
    assert_non_null(strstr(error.message, "cannot search"));
    pattern_free(pattern);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shortens_names),
        cmocka_unit_test(shortens_any_text_without_losing_all_of_it),
        cmocka_unit_test(knows_the_roles_of_functions),
        cmocka_unit_test(knows_the_files_of_runtimes),
        cmocka_unit_test(patterns_search_past_invalid_text_and_report_their_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
