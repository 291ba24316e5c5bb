"""`heaptape.exe record --dump-on-crash`."""

import json

import pytest

from recorder_support import attached, await_end, query, running
from windows_support import TIMEOUT, build, heaptape, record, run, windows_path


@pytest.fixture
def tape(tmp_path):
    return tmp_path / "test.tape"


def dumps(folder):
    return sorted(folder.glob("heaptape-crash.*"))


def read(dump):
    result = heaptape("report", dump, "--format", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def names(row):
    return [frame["function"] for frame in row["stack"]]


def crash(tape, width, how, options=("--dump-on-crash",)):
    """Records the program, which must behave as it does bare."""
    program = build("crasher.c", width)
    bare = run(program, how)
    assert record(tape, program, how, options=options, status=bare.returncode).stdout == bare.stdout
    return bare.returncode


@pytest.mark.parametrize("how, cause, function", [
    ("fault", "EXCEPTION_ACCESS_VIOLATION", "store"),
    ("handled", "EXCEPTION_ACCESS_VIOLATION", "store"),
    ("abort", "STATUS_FATAL_APP_EXIT", "fail"),
    ("corruption", "STATUS_HEAP_CORRUPTION", "fail")])
def test_crash_is_dumped_and_on_the_tape(tape, width, how, cause, function):
    assert crash(tape, width, how) != 0
    (dump,) = dumps(tape.parent)
    answer = read(dump)
    assert answer["cause"]["name"] == cause
    assert answer["cause"]["heap_corruption"] == (how == "corruption")
    (row,) = [row for row in answer["rows"] if row["faulting"]]
    (noted,) = query(tape)["crashes"]
    assert function in names(row) and function in names(noted)
    assert (noted["cause"], noted["dump"]) == (cause, windows_path(dump))


def test_stack_overflow(tape):
    """In a 64-bit program, Wine itself runs out of stack before it reaches any filter."""
    assert crash(tape, 32, "overflow") != 0
    assert read(dumps(tape.parent)[0])["cause"]["name"] == "EXCEPTION_STACK_OVERFLOW"
    assert names(query(tape)["crashes"][0])[:2] == ["recurse", "recurse"]


def test_filter_that_recovers_leaves_no_dump(tape, width):
    assert crash(tape, width, "recover") == 0
    assert dumps(tape.parent) == [] and query(tape)["crashes"] == []


def test_dump_names_the_freed_block_from_its_tape(tape, width):
    crash(tape, width, "use-after-free")
    block = read(dumps(tape.parent)[0])["blocks"][0]
    assert (block["relation"], block["distance"], block["size"]) == ("inside", 400, 8 << 20)
    assert block["freed_us"] is not None and "make_victim" in names(block)


def test_children_are_dumped_and_the_newest_kept(tape, width):
    folder = tape.parent / "dumps"
    for _ in range(2):
        crash(tape, width, "child",
              ["--force", f"--dump-on-crash={windows_path(folder)}", "--keep", "1"])
    assert [windows_path(dump) for dump in dumps(folder)] == [query(tape)["crashes"][0]["dump"]]


def test_after_an_attach(tape, width):
    with running(build("crasher.c", width), "fault", "wait") as program:
        with attached(tape, "--pid", int(program.stdout.readline()), "--dump-on-crash") as recorder:
            program.communicate("\n", timeout=TIMEOUT)
            await_end(recorder)
    assert program.returncode == 5 and len(dumps(tape.parent)) == 1
    assert names(query(tape)["crashes"][0])[0] == "store"


def test_core_of_linux_is_refused_with_advice(tmp_path):
    (tmp_path / "core").write_bytes(b"\x7fELF\2\1\1" + bytes(9) + b"\4\0\x3e\0" + bytes(44))
    result = heaptape("report", tmp_path / "core")
    assert result.returncode == 2 and "Read it with heaptape on Linux" in result.stderr
