"""`heaptape.exe record -- COMMAND`: what is counted, and what the program notices."""

import re
import shutil
import subprocess

import pytest

from recorder_support import (assert_stacks_agree, assert_whole, bare, commanded, kept, leaked,
                              query, record_whole, recorded, total)
from windows_support import (HEAPTAPE_EXE, PROGRAMS, WINDOWS_BUILD, build, heaptape, report, run,
                             windows_path)

MEBIBYTE = 1 << 20


@pytest.fixture
def tape(tmp_path):
    return tmp_path / "test.tape"


def edge_library(width):
    return build("edge_library.c", width, ["-shared"])


def test_five_leaks_with_their_line_here_and_in_heaptrack(tape, width):
    record_whole(tape, build("five_leaks.c", width))
    row = report(tape, "--leaked")["rows"][0]
    assert (row["function"], row["count"], row["size"]) == ("leak", 5, 26_214_400)
    assert row["line"].endswith("five_leaks.c:4")
    assert (total(tape, "borrow"), leaked(tape, "borrow")) == ((1, MEBIBYTE), (0, 0))
    exported = tape.with_suffix(".gz")
    assert heaptape("export", tape, "--format", "heaptrack", "-o", exported).returncode == 0
    printed = subprocess.run(["heaptrack_print", "--print-leaks", "1", exported], check=True,
                             capture_output=True, text=True).stdout
    assert re.search(r"26\.21M leaked over 5 calls from\nleak\n +at .*five_leaks\.c:4", printed)


def test_each_allocator_counts_once(tape, width):
    record_whole(tape, build("allocator_forms.cpp", width, ["-lole32"]))
    for form in "malloc calloc new heap local global com".split():
        assert (total(tape, f"with_{form}"), leaked(tape, f"with_{form}")) == (
            (3, 3000), (1, 1000)), form
    assert (total(tape, "resize"), leaked(tape, "resize")) == ((4, 3_000_430), (2, 420))


@pytest.fixture(scope="module")
def heaps_tape(tmp_path_factory, width):
    tape = tmp_path_factory.mktemp("heaps") / "test.tape"
    record_whole(tape, build("own_heaps.c", width), edge_library(width))
    return tape


def by_heap(tape, *options):
    return {row["heap"]: row for row in query(tape, "--group-by", "heap", *options)["rows"]}


def test_heaps_are_named_after_their_creators_and_destroyed_with_their_blocks(heaps_tape):
    rows = by_heap(heaps_tape, "--focus", "^fill$")
    assert {name: (row["count"], row["leaked_count"]) for name, row in rows.items()} == {
        "own_heaps.exe heap 1": (100, 0), "own_heaps.exe heap 2": (101, 0),
        "edge_library.dll heap 1": (3, 3), "process heap": (1, 1)}
    assert total(heaps_tape, "fill", "--at", "destroyed") == (0, 0)


def test_committed_bytes_stand_beside_live_ones(heaps_tape):
    heaps = {heap["heap"]: heap for heap in query(heaps_tape)["heaps"]}
    sparse = heaps["own_heaps.exe heap 3"]
    assert sparse["live"] == 4_000_000 and 8_000_000 < sparse["committed"] < 10_000_000
    assert "own_heaps.exe heap 1" not in heaps
    assert all(heap["live"] <= heap["committed"] for heap in heaps.values())
    text = heaptape("report", heaps_tape, "--group-by", "heap").stdout
    assert re.search(r"MiB +3\.81 MiB +4\d% +own_heaps.exe heap 3", text)


def test_virtual_memory(heaps_tape):
    def left(function):
        rows = by_heap(heaps_tape, "--table", "vm", "--leaked", "--focus", f"^{function}$")
        return {kind: row["size"] // MEBIBYTE for kind, row in rows.items()}

    assert left("reserve_and_commit") == {"reserved": 59, "committed": 5}
    assert left("release") == {}
    assert query(heaps_tape, "--table", "vm", "--focus", "^release$")["total"]["peak"] == (
        16 * MEBIBYTE)


def test_calls_around_a_heaps_exception_belong_where_they_should(tape, width):
    record_whole(tape, build("heap_exceptions.c", width))
    rows = by_heap(tape, "--table", "vm", "--focus", "^after_failure$")
    assert {kind: row["size"] for kind, row in rows.items()} == {"committed": MEBIBYTE}
    rows = by_heap(tape, "--focus", "^with_fault$", "--size", "3000000")
    assert {name: (row["count"], row["leaked"]) for name, row in rows.items()} == {
        "heap_exceptions.exe heap 2": (1, 0)}


def test_annotations(heaps_tape):
    rows = by_heap(heaps_tape, "--tag", "pooled", "--focus", "^use_pool$")
    assert {name: (row["size"], row["leaked"]) for name, row in rows.items()} == {
        "pool": (100, 75), "process heap": (77, 77)}


def test_from_before_the_first_initialiser_until_after_the_last_destructor(tape, width):
    library = edge_library(width)
    host = build("edge_host.c", width, [library])
    shutil.copy(library, host.parent)
    record_whole(tape, host)
    assert leaked(tape, "in_dll_main") == (1, 111)
    assert (total(tape, "until_the_end"), leaked(tape, "until_the_end")) == ((2, 444), (0, 0))


def stacks(tape, function):
    rows = query(tape, "--group-by", "stack", "--focus", f"^{function}$", "--size", "64")["rows"]
    assert rows, function
    return [([frame["function"] for frame in row["stack"]], row) for row in rows]


@pytest.mark.parametrize("width, flags", [(64, []), (64, ["-fomit-frame-pointer"]), (32, [])])
def test_stacks_are_the_systems(tape, width, flags):
    program = build("hard_stacks.cpp", width, flags)
    assert_stacks_agree(record_whole(tape, program, options=["--verify-stacks"]))
    functions = ["with_alloca", "with_large_frame", "with_aligned_frame", "thrower", "deep"]
    if width == 64:
        functions += ["with_home_space", "with_other_register", "with_chain", "in_handler"]
        assert sum("allocate" in names for names, _ in stacks(tape, "with_generated")) == 2
        assert sum(row["count"] for _, row in stacks(tape, "allocate")
                   if row["stack_unfinished"] and row["stack"][-1]["module"] is None) == 2
    for function in functions:
        for names, row in stacks(tape, function):
            assert "main" in names and not row["stack_unfinished"], function
    assert [(names.count("recurse") > 8000, row["stack_cut"])
            for names, row in stacks(tape, "recurse") if "deep" not in names] == [(True, True)]
    assert total(tape, "in_fiber") == total(tape, "in_thread") == (1, 64)


def test_junk_at_the_top_of_a_coroutines_stack_ends_the_walk(tape):
    record_whole(tape, build("junk_stack.c"))
    rows = [row for _, row in stacks(tape, "on_own_stack")]
    assert sum(row["count"] for row in rows if row["stack_unfinished"]) == 4


def test_32_bit_callers_of_small_functions_without_frame_pointers(tape):
    record_whole(tape, build("hard_stacks.cpp", 32, ["-fomit-frame-pointer"]))
    assert [names.count("recurse") for names, _ in stacks(tape, "deep")] == [5001]


def test_threads_that_free_each_others_blocks(tape, width):
    with recorded(tape, commanded(width)) as program:
        program.tell("exchange", 50_000)
        program.tell("stop")
        program.tell("threads", 200)
        program.end()
    assert_whole(tape)
    assert (total(tape, "exchanged")[0], leaked(tape, "exchanged")) == (400_000, (0, 0))
    rows = query(tape, "--focus", "^keep$", "--group-by", "thread")["rows"]
    assert [(row["thread"]["name"], row["count"]) for row in rows] == [("wörker", 1)] * 200


@pytest.mark.parametrize("command, status", [("terminate", 3), ("crash", 5)])
def test_a_sudden_end_loses_no_event(tape, width, command, status):
    with recorded(tape, commanded(width)) as program:
        program.tell("exchange")
        program.tell("keep", 30_000)
        program.send(command, 3)
        program.end(status)
    assert_whole(tape)
    assert kept(tape) == 30_000


def test_the_program_outlives_a_killed_recorder(tape, width):
    with recorded(tape, commanded(width)) as program:
        program.tell("keep", 5)
        program.process.kill()
        program.tell("keep", 200_000)
        program.tell("threads", 3)
        program.send("exit")
        assert program.process.stdout.read() == ""
    assert not query(tape)["complete"]


@pytest.mark.parametrize("child_width", [64, 32])
def test_children_of_either_width(tape, width, child_width):
    child = commanded(child_width, "child.exe")
    with recorded(tape, commanded(width)) as program:
        first = program.spawn(child, "keep", 3)
        assert program.tell("await") == "0"
        second = program.spawn(child, "keep", 4, how="suspended")
        assert program.tell("await", 1) == "0"
        program.end()
    assert_whole(tape)
    rows = query(tape, "--focus", "^keep$", "--group-by", "process")["rows"]
    assert [(row["process"], row["count"]) for row in rows] == [
        ({"id": second, "name": "child.exe"}, 4), ({"id": first, "name": "child.exe"}, 3)]


def test_no_children_and_duration(tape, width):
    with recorded(tape, commanded(width), "--no-children") as program:
        program.spawn(commanded(width), "keep", 3)
        program.tell("await")
        program.end()
    assert (assert_whole(tape)["processes"], kept(tape)) == (1, 0)
    with recorded(tape, commanded(width), "--duration", "10ms", "--force") as program:
        while "wrote" not in program.process.stderr.readline():
            pass
        program.tell("keep", 200_000)
        program.send("exit", 9)
        program.end(9)
    assert kept(tape) == 0


def test_the_whole_exit_code_is_passed_on(tape):
    with bare(commanded(64)) as shell:
        shell.spawn(HEAPTAPE_EXE, "record", "-o", windows_path(tape), "--",
                    windows_path(commanded(64)), "terminate", 0x40001234)
        assert shell.tell("await") == "40001234"


def test_words_and_paths_arrive_as_they_were(tmp_path, width):
    folder = tmp_path / "grüße 日本 & co"
    shutil.copytree(WINDOWS_BUILD, folder, ignore=lambda _, names: [
        name for name in names if not name.endswith((".exe", ".dll"))])
    program = shutil.copy(build("echo_words.c", width, ["-municode"]), folder / "écho 語.exe")
    words = ["", "two words", 'a"b', '"', "end\\", "with space\\", 'x\\\\"y', "\\\\a\\b",
             "ü語🙂", "*"]
    tape = folder / "bänd 語.tape"
    result = run(folder / "heaptape.exe", "record", "-o", tape, "--cwd", folder, "--", program,
                 *words, input="passed on\n")
    assert result.returncode == 7, result.stderr
    echoed = [f"[{word}]" for word in (windows_path(folder), *words)]
    assert result.stdout.splitlines() == [*echoed, "passed on"]
    assert "écho 語.exe" in assert_whole(tape)["command"] and total(tape, "wmain")[0] > 0


@pytest.mark.parametrize("command, status", [("no such program", 127), (PROGRAMS / "site.h", 126)])
def test_a_command_that_cannot_run(tape, command, status):
    result = heaptape("record", "-o", tape, "--", command)
    assert result.returncode == status and "cannot run" in result.stderr and not tape.exists()
