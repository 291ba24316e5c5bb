"""Stacks are exact without frame pointers, whatever the program does with its own."""

import shutil

import pytest

from record_support import (Tape, build, build_plugin, functions, record, record_as_bare,
                            record_verified, record_whole)


def test_deep_stacks_are_whole_and_deeper_ones_are_marked():
    depths = [4096, 3, 8000, 20000, 8001, 9000, 4]
    tape = record_verified(build("deep.c"), *depths)
    for depth in depths[:3] + [8001, 4]:
        [row] = [row for row in tape.rows("descend") if row["size"] == depth]
        assert functions(row)[:depth + 1] == ["descend"] * depth + ["main"]
        assert functions(row)[-1] == "_start"
        assert not row["stack_cut"] and not row["stack_unfinished"]
    [cut] = [row for row in tape.rows("descend") if row["stack_cut"]]
    assert (cut["count"], cut["size"]) == (2, 29000)
    assert functions(cut) == ["descend"] * 8192


@pytest.mark.parametrize("flags", ["-O2", "-O0", "-O2 -fno-omit-frame-pointer"])
def test_stacks_that_differ_only_far_out(flags):
    tape = record_verified(build("lookalikes.c", *flags.split()))
    assert (tape.made("left"), tape.made("right")) == ((2000, 22000), (2000, 26000))
    assert tape.callers("left") == {("leaf", "variable", "realigned", "left", "main"),
                                    ("leaf", "variable", "left", "main")}


@pytest.mark.parametrize("stack", ["same", "alternate"])
def test_signal_frames(stack):
    tape = record_verified(build("signal_frames.c"), stack)
    assert (tape.made("raises"), tape.made("faults")) == ((20, 14000), (10, 7000))
    own = {"on_signal", "raises", "faults", "main"}
    assert {tuple(name for name in names if name in own) for names in tape.callers("main")} == {
        ("on_signal", "raises", "main"), ("on_signal", "on_signal", "raises", "main"),
        ("on_signal", "faults", "main")}


def test_handler_that_interrupts_the_agent():
    tape = record_whole(build("signal_storm.c"))
    ticks, rounds = map(int, tape.result.out.split())
    assert tape.made("on_tick") == (ticks, 800 * ticks)
    assert sum(row["count"] for row in tape.rows("churn") if functions(row)[0] == "churn") == rounds
    assert tape.leaked("on_tick") == tape.leaked("churn") == (0, 0)
    assert all("main" in functions(row) for row in tape.rows("on_tick"))


def test_fibers():
    tape = record_as_bare(build("fibers.c"))
    assert (tape.made("on_fiber"), tape.made("at_home")) == ((100, 90100), (100, 90200))
    assert tape.callers("at_home") == {("at_home", "main")}
    assert all(len(row["stack"]) <= 2 for row in tape.rows("on_fiber"))


def test_exceptions_longjmp_and_cancellation():
    tape = record_verified(build("jumps.cpp"))
    assert tape.made("before_leaving") == (201, 201 * 31)
    assert tape.made("after_landing") == (200, 200 * 32)
    assert tape.made("while_unwinding") == (101, 101 * 33)
    assert {names[1] for names in tape.callers("after_landing")} == {"catches", "jumps"}
    assert {names.count("dive") for names in tape.callers("before_leaving")} == {1, 2, 3, 4, 5}


def test_stacks_of_one_shape_are_told_apart():
    rows = record_verified(build("forks.c")).rows("choose")
    assert sum(row["count"] for row in rows) == 20000
    ways = ["plain", "twin", "wide", "variable"]
    for row in rows:
        digits = "".join(str(ways.index(name)) for name in functions(row) if name in ways)
        assert row["size"] == row["count"] * int("1" + digits, 4)


def test_generated_code_is_crossed_by_its_frame_pointer_or_ends_the_stack():
    tape = record_as_bare(build("generated.c"))
    [row] = tape.rows("called_back")
    assert (row["count"], row["size"], row["stack_unfinished"]) == (10, 410, True)
    assert functions(row) == ["called_back", "?"]
    [row] = tape.rows("misled")
    assert functions(row) == ["misled", "?"] and row["stack_unfinished"]
    [row] = tape.rows("well_framed")
    assert functions(row)[:3] == ["well_framed", "?", "main"] and not row["stack_unfinished"]
    assert tape.callers("afterwards") == {("afterwards", "main")}


def test_a_register_that_is_no_frame_pointer_is_not_followed():
    tape = record_as_bare(build("stale_frame.c"))
    for function in ("in_heir", "under_stub"):
        [row] = tape.rows(function)
        assert functions(row) == [function, "?"] and row["stack_unfinished"]


def test_a_signal_within_realloc_loses_no_free():
    tape = record_as_bare(build("resize_storm.c"))
    assert tape.made("make")[0] == 300000 and tape.leaked("make") == (0, 0)


def test_program_without_unwind_tables():
    tape = record_as_bare(build("keep.c", "-fno-asynchronous-unwind-tables"))
    assert tape.made("keep") == (10, 10000)
    assert all(row["stack_unfinished"] or "main" in functions(row) for row in tape.rows("keep"))


def test_libraries_that_take_turns_at_one_address():
    first, second = build_plugin("first", frame=16), build_plugin("other", frame=80)
    tape = record_whole(build("plugin_host.c"), "addresses", *[first, second] * 3)
    addresses = tape.result.out.split()
    assert set(addresses[::2]) & set(addresses[1::2]), "the loader never reused the address"
    for name in ("first", "other"):
        assert tape.leaked(f"in_{name}") == (3, 150)
        assert tape.callers(f"in_{name}") == {
            (f"in_{name}", "plugin_allocate", "through_plugin", "main")}
        assert {row["stack"][0]["module"] for row in tape.rows(f"in_{name}")} == {f"lib{name}.so"}


def test_library_that_is_deleted_after_its_first_allocation():
    shutil.copy(build_plugin("first"), ".")
    script = f"{build('plugin_host.c')} now ./libfirst.so && rm libfirst.so"
    assert record_whole("sh", "-c", script).leaked("in_first") == (1, 50)


def test_library_that_is_deleted_as_soon_as_it_is_loaded():
    shutil.copy(build_plugin("first"), ".")
    tape = record_whole(build("plugin_host.c"), "delete", "./libfirst.so")
    assert tape.leaked("through_plugin") == (1, 50)
    assert {row["stack"][0]["module"] for row in tape.rows("through_plugin")} == {"libfirst.so"}


def test_program_that_is_rebuilt_between_two_runs():
    script = f"cp {build('keep.c')} p && ./p && rm p && cp {build('deep.c')} p && ./p 5 && rm p"
    tape = record_whole("sh", "-c", script)
    assert (tape.made("keep"), tape.made("descend")) == ((10, 10000), (1, 5))


def test_handler_that_jumps_out_of_the_agent():
    result = record(build("signal_escape.c"))
    tape = Tape()
    assert (result.status, result.out) == (0, "survived\n")
    assert tape.leaked("afterwards") == (10, 9000) or "signal handlers" in tape.warnings


def test_stacks_of_library_constructors_are_whole():
    rows = record_whole(build("own_runtime.cpp")).data["rows"]
    early = [row for row in rows if "main" not in functions(row)]
    assert early and not any(row["stack_unfinished"] for row in early)
