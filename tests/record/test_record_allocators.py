"""Every way to allocate counts once, with the size that was asked."""

import collections

import pytest

from record_support import (ALLOCATORS, ENVIRONMENT, KEPT, PROGRAMS, build, build_library,
                            functions, record_as_bare, record_verified, run)

every_allocator = pytest.mark.parametrize("allocator", ALLOCATORS)


def assert_each_form_counts_once(tape, innermost="try_forms"):
    forms = dict(line.split(" ", 1) for line in tape.result.out.splitlines())
    made, leaked = collections.Counter(), collections.Counter()
    for row in tape.rows("try_forms"):
        if functions(row)[0].startswith(innermost):
            size = str(row["size"] // row["count"])
            made[forms.get(size, size)] += row["count"]
            leaked[forms.get(size, size)] += row["leaked_count"]
        else:
            assert any("printf" in name for name in functions(row)), functions(row)
    assert len(forms) >= 4
    assert made == dict.fromkeys(forms.values(), 3)
    assert leaked == dict.fromkeys(forms.values(), 1)
    assert tape.data["unknown_frees"] == 0


@every_allocator
def test_malloc_family(allocator):
    # jemalloc has no pvalloc, and would be handed a block of glibc's.
    flags = ["-DWITHOUT_PVALLOC"] if allocator == "jemalloc" else []
    program = build("forms_malloc.c", *flags, *ALLOCATORS[allocator])
    assert_each_form_counts_once(record_as_bare(program))


@every_allocator
def test_new_and_delete(allocator):
    assert_each_form_counts_once(record_as_bare(build("forms_new.cpp", *ALLOCATORS[allocator])))


@pytest.mark.parametrize("flags", ["-fno-plt", "-Wl,-z,now,-z,relro", "-Wl,-z,lazy",
                                   "-fno-pie -no-pie", "-Wl,--hash-style=sysv"])
@pytest.mark.parametrize("source", ["forms_malloc.c", "forms_new.cpp"])
def test_ways_of_linking(source, flags):
    assert_each_form_counts_once(record_verified(build(source, *flags.split())))


def test_other_names_in_glibc():
    assert_each_form_counts_once(record_as_bare(build("forms_libc.c")))


def test_jemalloc_entry_points():
    tape = record_as_bare(build("forms_jemalloc.c", "-ljemalloc"))
    assert_each_form_counts_once(tape)
    assert (tape.made("resize"), tape.leaked("resize")) == ((3, 10101), (1, 5001))


def test_tcmalloc_entry_points():
    assert_each_form_counts_once(record_as_bare(build("forms_tcmalloc.cpp", "-ltcmalloc")))


def test_mimalloc_entry_points():
    tape = record_as_bare(build("forms_mimalloc.c", "-lmimalloc"))
    assert_each_form_counts_once(tape)
    blocks = [row for row in tape.rows("fill_and_destroy") if functions(row)[1] == "main"]
    assert [(row["count"], row["size"]) for row in blocks] == [(100, 7200)]
    assert tape.leaked("fill_and_destroy") == (0, 0)


@pytest.mark.parametrize("library", ["jemalloc", "tcmalloc_minimal", "mimalloc"])
def test_allocator_that_the_user_preloads(library):
    path = run("gcc", f"-print-file-name=lib{library}.so").out.strip()
    environment = {**ENVIRONMENT, "LD_PRELOAD": path}
    assert_each_form_counts_once(record_as_bare(build("forms_new.cpp"), env=environment))


@pytest.mark.parametrize("mode", ["now", "lazy"])
@pytest.mark.parametrize("plugin", ["plugin_new.cpp", "plugin_mimalloc.c -lmimalloc"])
def test_allocator_that_comes_with_a_plugin(plugin, mode):
    library = build_library(*plugin.split())
    tape = record_as_bare(build("plugin_host.c"), mode, library, library)
    assert (tape.made("through_plugin"), tape.leaked("through_plugin")) == ((4, 200), (2, 100))
    assert tape.callers("through_plugin") == {("plugin_allocate", "through_plugin", "main")}


def test_failures_and_edges():
    tape = record_as_bare(build("edges.c"))
    assert tape.made("fail_to_allocate") == (0, 0)
    assert tape.made("fail_to_resize") == tape.leaked("fail_to_resize") == (1, 101)
    assert (tape.made("resize_to_nothing"), tape.leaked("resize_to_nothing")) == ((1, 102), (0, 0))
    assert tape.made("resize_both_ways") == (4, 1000 + 10 + 2**20 + 103)
    assert tape.leaked("resize_both_ways") == (1, 103)
    assert tape.leaked("ask_for_nothing") == (2, 0)
    assert (tape.made("keep_errno"), tape.leaked("keep_errno")) == ((300000, 7200000), (0, 0))
    assert tape.data["unknown_frees"] == 0


# mimalloc, built as C, aborts where it should throw.
@pytest.mark.parametrize("allocator", ["glibc", "jemalloc", "tcmalloc"])
def test_new_handler_and_bad_alloc(allocator):
    environment = {**ENVIRONMENT, "TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD": str(2**63 - 1)}
    tape = record_as_bare(build("new_failure.cpp", *ALLOCATORS[allocator]), env=environment)
    assert tape.made("in_handler") == (5, 5 * 201)
    assert tape.made("afterwards") == (10, 5 * (202 + 203))
    assert tape.leaked("main") == (15, 5 * (201 + 202 + 203))


@pytest.mark.parametrize("place", ["program", "library", "beside jemalloc"])
def test_replaced_operator_new(place):
    replacement = PROGRAMS / "own_new.cpp"
    flags = {"program": [replacement], "library": [build_library("own_new.cpp")],
             "beside jemalloc": [replacement, "-ljemalloc"]}
    tape = record_as_bare(build("forms_replaced.cpp", *flags[place]))
    assert_each_form_counts_once(tape, innermost=("try_forms", "operator new"))


def test_replaced_operator_new_in_a_plugin():
    library = build_library("plugin_new.cpp", PROGRAMS / "own_new.cpp")
    tape = record_as_bare(build("plugin_host.c"), "now", library)
    assert (tape.made("through_plugin"), tape.leaked("through_plugin")) == ((2, 100), (1, 50))


def test_static_cxx_runtime():
    tape = record_as_bare(build("new_failure.cpp", "-static-libstdc++", "-static-libgcc"))
    assert tape.leaked("main") == (15, 5 * (201 + 202 + 203))


def test_before_and_after_main():
    tape = record_as_bare(build("early.c", build_library("early_library.cpp")))
    assert tape.leaked("before_constructors") == (1, 405)
    assert (tape.made("before_main"), tape.leaked("before_main")) == ((3, 1206), (2, 803))
    assert tape.leaked("at_exit") == (1, 406)
    assert tape.leaked("after_main") == (1, 404)


def test_the_agent_allocates_nothing():
    tape = record_as_bare(build("keep.c"))
    assert (tape.made("keep"), tape.leaked("keep")) == ((10, 10000), KEPT)
    assert tape.data["total"]["count"] == 10 + tape.made("_IO_file_doallocate")[0] == 11


@pytest.mark.parametrize("flags", ["", "--cfg jemalloc -l jemalloc"])
def test_rust(flags):
    tape = record_verified(build("keep.rs", *flags.split()))
    assert tape.leaked("keep::hoard") == (100, 100 << 20)
    assert {row["thread"]["name"] for row in tape.rows("keep::hoard")} == {"hoarder"}


def test_glibcs_debugging_allocator():
    environment = {**ENVIRONMENT, "LD_PRELOAD": "libc_malloc_debug.so.0", "MALLOC_CHECK_": "3"}
    if run("true", env=environment).err:
        pytest.skip("glibc has no separate debugging allocator before version 2.34")
    assert_each_form_counts_once(record_as_bare(build("forms_malloc.c"), env=environment))
    # Only that allocator answers with exactly the size that was asked.
    assert record_as_bare(build("usable_size.c"), env=environment).result.out == "100\n"


def test_wrapper_that_the_user_preloads():
    environment = {**ENVIRONMENT, "LD_PRELOAD": str(build_library("malloc_wrapper.c"))}
    assert_each_form_counts_once(record_as_bare(build("forms_malloc.c"), env=environment))
    assert_each_form_counts_once(record_as_bare(build("forms_new.cpp"), env=environment))


@pytest.mark.parametrize("sanitizer", ["thread", "leak", "undefined"])
def test_sanitizers_that_allow_a_preloaded_library(sanitizer):
    program = build("keep.c", f"-fsanitize={sanitizer}")
    environment = {**ENVIRONMENT, "LSAN_OPTIONS": "detect_leaks=0"}
    if run(program, env=environment).status != 0:
        pytest.skip(f"the {sanitizer} sanitizer does not work with this kernel")
    assert record_as_bare(program, env=environment).leaked("keep") == KEPT
