"""`heaptape report` on the cores of crashes, with and without their tapes."""

import random
import resource
import shutil
import struct
from pathlib import Path

import pytest
from dump_support import (CORE, allow_cores, assert_as_in_gdb, build, crash_core, dump, faulting,
                          names, read, service)
from record_support import HEAPTAPE, TAPE, record, run


@pytest.mark.parametrize("how, signal, explanation, address", [
    ("segv", "SIGSEGV", "unmapped", "0x10"),
    ("null-call", "SIGSEGV", "unmapped", "0x10"),
    ("abort", "SIGABRT", "program itself", None),
    ("divide", "SIGFPE", "division by zero", None),
    ("trap", "SIGILL", "illegal instruction", None),
])
def test_cause_and_stacks(how, signal, explanation, address):
    program = build("crash.c")
    answer = assert_as_in_gdb(program, crash_core(program, how))
    cause = answer["cause"]
    assert (cause["name"], cause["address"], cause["heap_corruption"]) == (signal, address, False)
    assert explanation in cause["explanation"]
    assert cause["thread"] == faulting(answer)["thread"]["id"] == answer["pid"]
    assert "fail" in names(faulting(answer))


@pytest.mark.parametrize("how", ["overflow", "thread-overflow"])
def test_stack_overflow_is_named(how):
    answer = read(crash_core(build("crash.c"), how))
    assert answer["cause"]["explanation"] == "stack overflow"
    assert faulting(answer)["stack_cut"] == (how == "thread-overflow")
    assert len(run(HEAPTAPE, "report", CORE).out.splitlines()) < 50


@pytest.mark.parametrize("flags", [(), ("-static",)])
@pytest.mark.parametrize("how, message, is_corruption", [
    ("double-free", "double free", True), ("double-free-large", "double free", True),
    ("invalid-free", "free(): invalid", True), ("smash", "invalid size", True),
    ("assert", "the unexpected", False)])
def test_last_words_of_the_c_library(how, message, is_corruption, flags):
    cause = read(crash_core(build("crash.c", *flags), how))["cause"]
    assert message in cause["message"] and cause["heap_corruption"] == is_corruption
    assert ("heap corruption" in run(HEAPTAPE, "report", CORE).out) == is_corruption


def test_text_has_inlined_calls_modules_and_one_stack_for_equal_threads():
    program = build("crash.c")
    text = run(HEAPTAPE, "report", crash_core(program, "segv")).out
    assert text.index("store  crash.c") < text.index("fault  crash.c") < text.index("2 threads: ")
    build_id = run("readelf", "-n", program).out.partition("Build ID: ")[2].split()[0]
    assert build_id[:12] in text and read()["modules"][0]["build_id"] == build_id


def test_names_stay_text():
    with service("\033]0;title\a") as process:
        dump(process.pid, "--mini")
    for words in ([], ["--format", "json"]):
        text = run(HEAPTAPE, "report", *words, CORE).out
        assert "title" in text and "\033" not in text and "\a" not in text


def test_missing_symbols_are_listed_and_can_be_supplied():
    Path("symbols").mkdir()
    shutil.copy(build("crash.c"), "symbols/crash")
    assert run("strip", "-o", "crash", "symbols/crash").status == 0
    answer = read(crash_core("./crash", "segv"))
    assert answer["modules_without_symbols"] == [str(Path("crash").resolve())]
    assert "Missing symbols" in run(HEAPTAPE, "report", CORE).out
    shutil.copy(build("service.c"), "crash")
    answer = read()
    assert not answer["complete"] and "has changed" in answer["warnings"][0]
    answer = read(CORE, "--symbols", "symbols")
    assert answer["complete"] and names(faulting(answer))[:4] == ["store", "fault", "fail", "main"]


def test_other_file_that_an_option_names_is_not_taken_for_the_subject():
    crash_core(build("crash.c"), "segv")
    assert record("true").status == 0
    for words in ([TAPE, "--stack", CORE], ["--stack", CORE, TAPE]):
        assert "Faulting" not in run(HEAPTAPE, "report", *words).out
    assert "does not belong" in run(HEAPTAPE, "report", "--tape", TAPE, CORE).err


def test_foreign_files_are_refused():
    whole = Path(crash_core(build("crash.c"), "segv")).read_bytes()
    for content, expected in [(whole[:18] + struct.pack("<H", 183) + whole[20:], "processor"),
                              (whole[:4] + b"\1" + whole[5:], "32-bit"), (whole[:40], "cut short"),
                              (whole[:200], "cut short")]:
        Path(CORE).write_bytes(content)
        result = run(HEAPTAPE, "report", CORE)
        assert result.status == 2 and expected in result.err


def test_cut_core_gives_a_marked_answer():
    whole = Path(crash_core(build("crash.c"), "segv")).read_bytes()
    Path(CORE).write_bytes(whole[:len(whole) // 2])
    answer = read()
    assert not answer["complete"] and "cut short" in answer["warnings"][0]
    assert answer["cause"]["name"] == "SIGSEGV" and names(faulting(answer))[0] == "store"


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


@pytest.mark.parametrize("seed", range(3))
def test_damage_gives_an_error_or_an_answer(seed):
    with service(flags=["-static"]) as process:
        dump(process.pid, "--mini")
    whole = Path(CORE).read_bytes()
    chance = random.Random(seed)
    statuses = set()
    for _ in range(60):
        content = bytearray(whole)
        reach = chance.choice([128, 2048, 8192, len(whole)])
        for _ in range(chance.choice([1, 8, reach // 64])):
            place = chance.randrange(20, reach - 8) // 4 * 4
            content[place:place + 4] = chance.choice([b"\xff" * 4, bytes(4), chance.randbytes(4)])
        Path(CORE).write_bytes(content)
        result = run(HEAPTAPE, "report", CORE, preexec_fn=limit_memory)
        assert result.status == 0 or (result.status == 2 and CORE in result.err), result.err
        statuses.add(result.status)
    assert statuses == {0, 2}


def blocks_of_crash(how):
    """Records a crash, of which the kernel writes the core, unless that goes elsewhere."""
    is_plain = Path("/proc/sys/kernel/core_pattern").read_text().startswith("core")
    record(build("crash.c"), how, preexec_fn=allow_cores,
           flags=[] if is_plain else ["--dump-on-crash"])
    next(Path().glob("*core*")).rename(CORE)
    return [(block["relation"], block["distance"], block["size"], block["freed_us"] is not None,
             names(block)[0]) for block in read(CORE, "--tape", TAPE)["blocks"]]


@pytest.mark.parametrize("how, expected", [
    ("use-after-free", [("inside", 400, 1 << 20, True, "make_victim")]),
    ("overrun", [("after", 8, (1 << 20) - 64, False, "make_victim")]),
    ("double-free", [("freed_again", None, 48, True, "make_victim")]),
    ("double-free-large", [("freed_again", None, 5000, True, "make_victim")]),
    ("invalid-free", [("freed_inside", None, 300, False, "make_victim")]),
    ("smash", [("being_freed", None, 3000, True, "make_victim"),
               ("precedes", None, 2008, False, "make_other")]),
    ("segv", []),
])
def test_tape_names_the_block(how, expected):
    assert blocks_of_crash(how) == expected
    assert ("make_victim" in run(HEAPTAPE, "report", CORE, "--tape", TAPE).out) == bool(expected)


def test_tape_of_another_run_is_an_error():
    crash_core(build("crash.c"), "use-after-free")
    record(build("crash.c"), "use-after-free")
    result = run(HEAPTAPE, "report", CORE, "--tape", TAPE)
    assert result.status == 2 and "does not belong to this dump" in result.err
