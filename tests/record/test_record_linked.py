"""An allocator inside the executable is hooked inline, or the tape says why it is not."""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from attach_support import attach_command, attached, build_late_plugin, build_service, service
from record_support import (ENVIRONMENT, KEPT, LINKED_ALLOCATORS, PROGRAMS, binaries, build,
                            build_library, build_plugin, functions, read_line, record_as_bare,
                            record_verified, report, run, wait_until)
from test_record_allocators import assert_each_form_counts_once
from test_record_attach_safety import busy
from test_record_blind_spots import record_with_gap

JEMALLOC, TCMALLOC = LINKED_ALLOCATORS.values()
PUBLIC_NAMES = ("malloc calloc realloc free posix_memalign aligned_alloc memalign valloc mallocx "
                "rallocx xallocx sallocx dallocx sdallocx nallocx malloc_usable_size").split()
every_allocator = pytest.mark.parametrize("link", LINKED_ALLOCATORS.values(), ids=LINKED_ALLOCATORS)


@functools.lru_cache(maxsize=None)
def prefixed(prefix):
    """The flags with which a program calls jemalloc under other names, beside glibc's malloc."""
    archive = Path(tempfile.mkdtemp(dir=binaries.name)) / "libprefixed.a"
    source = run("gcc", "-print-file-name=libjemalloc_pic.a").out.strip()
    renames = [f"--redefine-sym={name}={prefix}{name}" for name in PUBLIC_NAMES]
    subprocess.run(["objcopy", *renames, source, archive], check=True)
    return (*(f"-D{name}={prefix}{name}" for name in PUBLIC_NAMES), archive, "-lm")


@every_allocator
@pytest.mark.parametrize("flags", ["", "-fno-pie -no-pie", "-static-libstdc++ -Wl,--gc-sections"])
@pytest.mark.parametrize("source", ["forms_malloc.c", "forms_new.cpp"])
def test_each_form_counts_once(source, flags, link):
    program = build(source, "-DWITHOUT_PVALLOC", *flags.split(), *link)
    assert_each_form_counts_once(record_verified(program))


@pytest.mark.parametrize("prefix", ["", "je_", "_rjem_"])
def test_jemalloc_entry_points(prefix):
    tape = record_verified(build("forms_jemalloc.c", *(prefixed(prefix) if prefix else JEMALLOC)))
    assert_each_form_counts_once(tape)
    assert (tape.made("resize"), tape.leaked("resize")) == ((3, 10101), (1, 5001))


def test_tcmalloc_entry_points():
    assert_each_form_counts_once(record_verified(build("forms_tcmalloc.cpp", *TCMALLOC)))


@pytest.mark.parametrize("flags", ["-O0", "-O2 -foptimize-sibling-calls", "-Os"])
def test_entry_points_that_call_each_other(flags):
    tape = record_verified(build("like_mimalloc.c", *flags.split()))
    assert (tape.data["total"]["count"], tape.data["total"]["size"]) == (5, 54321)
    assert (tape.data["total"]["leaked"], tape.data["unknown_frees"]) == (54300, 0)
    assert [row["heap"] for row in report("--table", "vm", "--group-by", "heap")["rows"]] == [
        "allocator"]


@every_allocator
def test_new_handler_and_bad_alloc(link):
    environment = {**ENVIRONMENT, "TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD": str(2**63 - 1)}
    tape = record_as_bare(build("new_failure.cpp", *link), env=environment)
    assert tape.made("in_handler") == (5, 5 * 201)
    assert tape.leaked("main") == (15, 5 * (201 + 202 + 203))


@every_allocator
def test_plugins_that_take_each_others_place(link):
    plugins = build_plugin("first"), build_plugin("second", frame=256)
    tape = record_verified(build("plugin_host.c", *link), "now", *plugins)
    assert tape.leaked("in_first") == tape.leaked("in_second") != (0, 0)


@every_allocator
def test_threads_and_forks(link):
    tape = record_as_bare(build("fork_storm.c", *link), "fork", 50)
    assert tape.leaked("in_child") == tape.made("in_parent") == (50, 50 * 333)


def test_stacks_from_a_signal_inside_a_hook():
    tape = record_as_bare(build("stepper.c", "-mno-red-zone", "-Wl,-z,now", *JEMALLOC))
    assert tape.made("in_handler")[0] >= 9  # a relay, an instruction and a jump for each hook
    for row in tape.rows("in_handler"):
        names = functions(row)
        assert names[names.index("stepped") + 1] == "main" and names[-1] == "_start"


def test_rust_with_jemalloc():
    flags = "--cfg jemalloc -Clink-arg=-l:libjemalloc_pic.a -Clink-arg=-lm -Clink-arg=-lc"
    assert record_verified(build("keep.rs", *flags.split())).leaked("keep::hoard") == (
        100, 100 << 20)


def hoarded(tape):
    return tape.made("own_allocator::hoard"), tape.leaked("own_allocator::hoard")


@pytest.mark.parametrize("level", [0, 3])
def test_rust_allocator_around_the_systems(level):
    tape = record_verified(build("own_allocator.rs", "-Awarnings", "--cfg=wrapper",
                                 f"-Copt-level={level}"))
    assert hoarded(tape) == ((200, 101000), (100, 100000))


def test_rust_allocator_of_its_own():
    tape = record_with_gap(build("own_allocator.rs", "-Awarnings", "-Copt-level=0"))
    assert hoarded(tape) == ((200, 101000), (100, 100000))
    assert "Rust global allocator" in tape.warnings and "inlined" in tape.warnings


def split(program, debug_from=None):
    """A stripped copy of the program, with a debug file beside it."""
    subprocess.run(["objcopy", "--only-keep-debug", debug_from or program, "subject.debug"],
                   check=True)
    subprocess.run(["objcopy", "--strip-all", "--add-gnu-debuglink=subject.debug", program,
                    "subject"], check=True)
    return "./subject"


@pytest.mark.parametrize("folder", [".", ".debug"])
def test_separate_debug_file(folder):
    program = split(build("keep.c", *prefixed("je_")))
    os.makedirs(folder, exist_ok=True)
    shutil.move("subject.debug", f"{folder}/subject.debug")
    assert record_as_bare(program).leaked("keep") == KEPT


def test_debug_file_of_another_build_is_not_used():
    tape = record_with_gap(split(build("keep.c", *prefixed("je_")), build("keep.c", *JEMALLOC)))
    assert "subject has jemalloc linked into it, without the symbols" in tape.warnings


@every_allocator
def test_stripped_program_that_exports_malloc(link):
    tape = record_with_gap(build("keep.c", "-s", *link, name="subject"))
    assert "subject has an allocator linked into it and is stripped" in tape.warnings
    rows = [row for row in tape.data["rows"] if row["size"] == 1000 * row["count"]]
    assert [sum(row[key] for row in rows) for key in ("count", "leaked_count")] == [10, 7]


def test_function_that_cannot_be_hooked():
    tape = record_with_gap(build("like_mimalloc.c", "-DWITH_A_LOOP"))
    assert "mi_cfree cannot be hooked, since it jumps back into its first bytes" in tape.warnings
    assert (tape.made("keep"), tape.made("plain")) == ((0, 0), (1, 50000))


def test_allocator_hidden_in_a_library():
    script = Path("exports").resolve()
    script.write_text("{ local: mi_*; _mi_*; };")
    plugin = build_library("plugin.c", "-DNAME=in_own", "-DFRAME=16", PROGRAMS / "like_mimalloc.c",
                           f"-Wl,--version-script={script}")
    tape = record_with_gap(build("plugin_host.c"), "now", plugin)
    assert "libplugin.so has mimalloc linked into it, which is hooked only in" in tape.warnings


def test_unknown_malloc():
    tape = record_with_gap(build("keep.c", PROGRAMS / "own_malloc.c", name="subject"))
    assert "subject has a malloc of its own" in tape.warnings


@every_allocator
def test_attach(link):
    with service(build_service(*link)) as target:
        for _ in range(2):
            with attached(target.pid) as recorder:
                target.tell("keep", 7)
                target.tell("forms")
                target.tell("load", build_late_plugin("first"))
                tape = recorder.detach()
            assert (tape.leaked("keep"), tape.leaked("forms")) == ((7, 700), (8, 800))
        target.end()


@pytest.mark.parametrize("threads", [1, 4])
def test_attach_to_threads_that_are_busy_in_the_allocator(threads):
    for _ in range(8):
        with busy("malloc", threads, *prefixed("je_")) as target:
            result = run(*attach_command(target.pid, flags=["--duration", "30ms"]))
            assert result.status == 0 and "incomplete" not in result.err, result.err


@every_allocator
def test_a_pause_disturbs_no_wait(link):
    with busy("asleep", 4, *link) as target:
        result = run(*attach_command(target.pid, flags=["--duration", "10ms"]))
        assert result.status == 0 and "incomplete" not in result.err, result.err


def test_a_long_write_is_not_paused():
    with service(build("other_threads.c", *JEMALLOC), "write") as target:
        calls = [path / "syscall" for path in Path(f"/proc/{target.pid}/task").iterdir()]
        wait_until(lambda: any(path.read_text().startswith("1 ") for path in calls))
        with attached(target.pid) as recorder:
            assert "could not all be paused" in recorder.detach(whole=False).warnings
        target.end()


def test_an_exec_during_the_pause():
    for _ in range(3):
        with service(build("other_threads.c", *JEMALLOC), "exec") as target:
            assert run(*attach_command(target.pid, flags=["--duration", "1ms"])).status in (0, 125)
            assert read_line(target.process.stdout) == "replaced"
