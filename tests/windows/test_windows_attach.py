"""`heaptape.exe record --pid` and `--name`."""

import signal
import uuid

import pytest

from recorder_support import (KEPT_SIZE, assert_whole, attached, await_end, await_news, bare,
                              commanded, kept, leaked, query, recorded)
from windows_support import build, heaptape, windows_path

OF_KEPT_SIZE = ["--leaked", "--size", f"{KEPT_SIZE}..{KEPT_SIZE}", "--group-by", "stack"]


@pytest.fixture
def tape(tmp_path):
    return tmp_path / "test.tape"


def detach(recorder):
    recorder.send_signal(signal.SIGINT)
    await_end(recorder)


def without_stack(tape):
    return sum(row["count"] for row in query(tape, *OF_KEPT_SIZE)["rows"] if not row["stack"])


def test_older_blocks_are_listed_without_stacks_in_each_attach(tape, width):
    with bare(commanded(width)) as program:
        program.tell("keep", 5000)
        for older in 4990, 4987:
            with attached(tape, "--pid", program.pid) as recorder:
                program.tell("free", 10)
                program.tell("keep", 7)
                detach(recorder)
            assert_whole(tape)
            assert (without_stack(tape), kept(tape)) == (older, 7)
        heaps = query(tape)["heaps"]
        assert heaps[0]["committed"] > heaps[0]["live"] > 4987 * KEPT_SIZE
        program.end()


def test_recording_ends_with_the_last_of_several_processes(tape):
    with bare(commanded(64)) as wide, bare(commanded(32)) as narrow:
        with attached(tape, "--pid", f"{wide.pid},{narrow.pid}") as recorder:
            await_news(recorder, "attached to")
            for program, count in (wide, 3), (narrow, 4):
                program.tell("keep", count)
                program.end()
            await_end(recorder)
    assert_whole(tape)
    assert [kept(tape, "--process", str(each.pid)) for each in (wide, narrow)] == [3, 4]


@pytest.mark.parametrize("work", ["exchange", "load"])
def test_busy_programs_survive_round_after_round(tape, width, work):
    library = windows_path(build("edge_library.c", width, ["-shared"]))
    for _ in range(2):
        with bare(commanded(width)) as program:
            program.tell(work, library if work == "load" else 0)
            for _ in range(2):
                result = heaptape("record", "-o", tape, "--force", "--pid", program.pid,
                                  "--duration", "50ms")
                assert result.returncode == 0, result.stderr
                assert assert_whole(tape)["total"]["count"] > 0
            program.tell("stop")
            program.end()


def test_no_block_falls_between_the_listing_and_the_events(tape, width):
    with bare(commanded(width)) as program:
        program.tell("exchange")
        with attached(tape, "--pid", program.pid) as recorder:
            program.tell("stop")
            detach(recorder)
        program.end()
    assert assert_whole(tape)["unknown_frees"] == 0 and leaked(tape, "exchanged") == (0, 0)


def test_snapshots_while_a_dll_comes_and_goes(tape, tmp_path, width):
    with recorded(tape, commanded(width)) as program:
        program.tell("load", windows_path(build("edge_library.c", width, ["-shared"])))
        for number in range(4):
            program.tell("keep", 1)
            snapshot = tmp_path / f"{number}.tape"
            assert heaptape("snapshot", program.pid, "-o", snapshot).returncode == 0
            assert kept(snapshot) == number + 1
        program.tell("stop")
        program.end()
    assert_whole(tape)
    assert leaked(tape, "until_the_end") == (0, 0) and leaked(tape, "in_dll_main")[0] > 0


def test_a_process_that_was_created_suspended(tape, width):
    with bare(commanded(64)) as parent:
        pid = parent.spawn(commanded(width), "keep", 6, how="suspended")
        with attached(tape, "--pid", pid, news="from when it is resumed") as recorder:
            assert parent.tell("await", 1) == "0"
            await_end(recorder)
    assert_whole(tape)
    assert kept(tape) == 6


def test_a_process_with_no_quick_tls_slot_left(tape, width):
    with bare(commanded(width)) as program:
        program.tell("slots", 70)
        with attached(tape, "--pid", program.pid) as recorder:
            program.tell("threads", 100)
            detach(recorder)
        program.tell("threads", 10)
        program.end()
    assert_whole(tape)
    assert kept(tape) == 100


def test_by_name_running_and_new(tape, width):
    name = f"Named{uuid.uuid4().hex[:8]}"
    program = commanded(width, f"{name}.exe")
    with bare(program) as first, attached(tape, "--name", name.upper(), news="watch") as recorder:
        await_news(recorder, f"attached to {first.pid}")
        first.tell("keep", 2)
        with bare(program) as second:
            await_news(recorder, f"attached to {second.pid}")
            second.tell("keep", 3)
            detach(recorder)
    assert_whole(tape)
    assert [kept(tape, "--process", str(each.pid)) for each in (first, second)] == [2, 3]


def test_by_name_children_of_that_name_are_recorded_from_their_start(tape, width):
    name = f"Named{uuid.uuid4().hex[:8]}"
    program = commanded(width, f"{name}.exe")
    with bare(program) as parent, attached(tape, "--name", name, news="watch") as recorder:
        await_news(recorder, f"attached to {parent.pid}")
        for _ in range(20):
            parent.spawn(program, "keep", 3)
            assert parent.tell("await") == "0"
        detach(recorder)
    assert_whole(tape)
    assert kept(tape) == 60


def test_a_heap_that_stays_locked_is_a_gap_and_no_hang(tape, width):
    with bare(commanded(width)) as program:
        assert heaptape("record", "-o", tape, "--pid", program.pid, "--duration",
                        "1ms").returncode == 0
        program.tell("hold")
        with attached(tape, "--pid", program.pid, news="attached to") as recorder:
            detach(recorder)
        program.tell("stop")
        program.end()
    assert "from before the attach" in query(tape)["warnings"][0]


def refusal(tape, pid):
    result = heaptape("record", "-o", tape, "--pid", pid)
    assert result.returncode == 125 and not tape.exists(), result.stderr
    return " ".join(result.stderr.split())


@pytest.mark.parametrize("command, word, words", [
    ("spoil", "RtlDestroyHeap", "RtlDestroyHeap cannot be hooked"),
    ("deny", 0, "access is denied")])
def test_a_refusal_leaves_the_process_running(tape, width, command, word, words):
    with bare(commanded(width)) as program:
        program.tell(command, word)
        assert words in refusal(tape, program.pid)
        program.tell("threads", 2)
        program.send("terminate", 4)
        program.end(4)


def test_a_second_recorder_and_a_missing_process(tape, tmp_path, width):
    with recorded(tmp_path / "first.tape", commanded(width)) as program:
        assert "another heaptape" in refusal(tape, program.pid)
        program.tell("keep", 2)
        program.end()
    assert kept(tmp_path / "first.tape") == 2
    assert "no such process" in refusal(tape, 4_000_000)
