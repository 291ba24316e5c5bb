"""`heaptape top` without a terminal."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from record_support import (HEAPTAPE, TAPE, Puppet, build, finish, growing_tape_shows, report, run,
                            started, wait_until)
from watch_support import SOURCE, WIDE, Frame, end, hoard, one_frame, top, watching

MODES = [(), ("--live",), ("--ring", "64K")]
each_mode = pytest.mark.parametrize("mode", MODES, ids=["whole", "live", "ring"])


def last_frame(result):
    return Frame(result.out.strip().split("\n\n")[-1].splitlines())


@each_mode
@pytest.mark.parametrize("target", ["process", "recorder", "file"])
def test_the_growing_stack_rises_above_a_larger_one(mode, target):
    with hoard(*mode) as program:
        program.tell("large", 1 << 20)
        program.tell("keep", 1024)
        who = {"process": program.pid, "recorder": program.recorder.pid, "file": TAPE}[target]
        if not mode:
            wait_until(lambda: growing_tape_shows("keep", (1024, 102400)))
        # A file's first frame looks back by one interval.
        wait_until(lambda: (row := one_frame(who, "--interval", "50ms").row("keep"))
                   and (row.count, row.growth) == ("1,024", "-"))
        with watching(who) as watcher:
            first = watcher.until(lambda frame: frame.row("large"))
            assert first.lines[0].startswith(f"hoard ({program.pid}), at ")
            assert first.rows[0][:2] == ("1.00 MiB", "-")
            program.tell("keep", 2048)
            grown = watcher.until(lambda frame: frame.count("keep") == 3072)
            assert re.fullmatch(r"keep  hoard.c:\d+ < main", grown.rows[0].name)
            assert grown.rows[0][:2] == ("300 KiB", "+200 KiB")
            assert grown.rows[0].rate.startswith("+") and "Growth      +200 KiB" in grown.text
            assert "Incomplete" not in grown.text and "about" not in grown.text
            program.tell("drop", 2560)
            shrunk = watcher.until(lambda frame: frame.count("keep") == 512).row("keep")
            assert shrunk.growth == "-50.0 KiB" and shrunk.rate.startswith("-")
            end(program)
            result = finish(watcher.process)
    assert result.status == 0
    if target == "file":
        assert "the end of the tape" in last_frame(result).lines[0]
        assert last_frame(result).count("keep") == 512
    else:
        assert result.err == f"heaptape: the recording of {who} has ended.\n"


def test_totals_are_those_of_a_snapshot():
    with hoard("--live") as program:
        program.tell("keep", 5000)
        frame = one_frame(program.pid, "--top", 0)
        assert run(HEAPTAPE, "snapshot", program.pid, "-o", "now.tape").status == 0
    count = report(tape="now.tape")["total"]["count"]
    assert re.search(rf"Live +\d+ KiB in {count:,} blocks; .* resident", frame.text)
    assert sum(int(row.count.replace(",", "")) for row in frame.rows) == count


def test_rates_are_the_allocations_over_the_time():
    with hoard() as program:
        program.tell("churn", 50000)
        end(program)
    frame = one_frame(TAPE, "--interval", "1h")
    rate = int(re.search(r"Allocating .* in ([\d,]+) blocks/s", frame.text)[1].replace(",", ""))
    answer = report()
    assert rate == pytest.approx(answer["total"]["count"] * 1e6 / answer["duration_us"], abs=1)
    assert not frame.row("churn")


def test_the_rate_counts_processes_that_came_and_went():
    with hoard("--live") as program, watching(program.recorder.pid) as watcher:
        watcher.until(lambda frame: "Allocating  0 B/s" in frame.text)
        watcher.process.send_signal(signal.SIGSTOP)
        program.tell("child", 50000)
        wait_until(lambda: "more process" not in one_frame(program.recorder.pid).text)
        watcher.process.send_signal(signal.SIGCONT)
        busy = watcher.until(lambda frame: "Allocating  0 B/s" not in frame.text)
        assert re.search(r"Allocating  \S+ [MG]iB/s", busy.text)


def test_an_attached_process():
    with started(build(SOURCE)) as process:
        program = Puppet(process)
        with started(HEAPTAPE, "record", "-o", TAPE, "--pid", program.pid) as recorder:
            wait_until(lambda: program.tell("large", 1) or top(program.pid, "-n", 1).status == 0)
            with watching(program.pid) as watcher:
                watcher.next()
                program.tell("keep", 1024)
                assert watcher.until(lambda frame: frame.count("keep") == 1024)
                assert watcher.until(lambda frame: "before an attach" in frame.text)
                recorder.send_signal(signal.SIGINT)
                assert finish(watcher.process).status == 0
        program.tell("keep", 1)


def test_a_recorder_that_has_no_process_yet_is_waited_for():
    path = Path(shutil.copy(build(SOURCE), f"top{os.getpid()}")).resolve()
    with started(HEAPTAPE, "record", "-o", TAPE, "--name", path) as recorder:
        wait_until(lambda: "no process yet" in run(HEAPTAPE, "mark", recorder.pid, "x").err)
        with watching(recorder.pid) as watcher, started(path) as process:
            assert watcher.next().lines[0].startswith(f"{path.name} ({process.pid})")


def test_samples_are_called_estimates():
    with hoard("--sample", "4K") as program:
        program.tell("keep", 100000)
        frame = one_frame(program.pid)
    assert "Live        about " in frame.text and "one sample for each 4.00 KiB" in frame.text
    assert frame.count("keep") == pytest.approx(100000, rel=0.2)


def test_without_a_heap_it_shows_mappings():
    with hoard("--no-heap") as program:
        assert re.search(r"Live .* mappings?;", one_frame(program.pid).text)
        refusal = top(program.pid, "--table", "heap")
    assert refusal.status == 2 and "--no-heap" in refusal.err


@each_mode
def test_a_finished_tape_shows_its_end_once(mode):
    with hoard(*mode) as program:
        program.tell("keep", 3000)
        program.tell("drop", 1000)
        end(program)
    result = top(TAPE)
    assert (result.status, result.err, result.out.count("Live ")) == (0, "", 1)
    assert last_frame(result).rows[0].count == "2,000"


def test_growth_counts_from_a_mark():
    with hoard() as program:
        program.tell("large", 1 << 20)
        program.tell("keep", 1024)
        assert run(HEAPTAPE, "mark", program.pid, "warm").status == 0
        program.tell("keep", 512)
        end(program)
    assert one_frame(TAPE, "--from", "warm").rows[0][:2] == ("150 KiB", "+50.0 KiB")


def test_a_tape_whose_recorder_died_is_incomplete_and_not_waited_for():
    with hoard() as program, watching(TAPE) as watcher:
        program.tell("keep", 100)
        wait_until(lambda: growing_tape_shows("keep", (100, 10000)))
        watcher.next()
        program.recorder.kill()
        assert finish(watcher.process).status == 0
        result = top(TAPE)
    assert result.status == 0 and "Incomplete  " in result.out


def test_a_replaced_tape_is_followed():
    Path(TAPE).write_text("old")
    with hoard("--force") as program:
        assert run(HEAPTAPE, "mark", program.pid, "replaced").status == 0
        with watching(TAPE) as watcher:
            assert "the end" not in watcher.next().text
            program.tell("keep", 100)
            assert watcher.until(lambda frame: frame.count("keep") == 100)


def test_options_choose_rows():
    with hoard() as program:
        program.tell("keep", 10)
        program.tell("large", 5000)
        filtered = one_frame(program.pid, "--stack", "^keep$")
        assert "1000 B in 10 selected blocks" in filtered.text
        assert len(filtered.rows) == 1
        by_count = one_frame(program.pid, "--sort", "count", "--top", 1, "--stacks")
        assert [row.count for row in by_count.rows] == ["10"]
        assert re.search(r"> keep  hoard.c:\d+\n +main  hoard.c", by_count.text)
        by_thread = one_frame(program.pid, "--group-by", "thread")
        assert [row.name for row in by_thread.rows] == [f"hoard ({program.pid})"]
        assert one_frame(program.pid, "--group-by", "function").rows[0].name == "large"
        assert not one_frame(program.pid, "--thread", "later").rows
        assert top(program.pid, "--count", 3, "--interval", "10ms").out.count("Live ") == 3
        narrow = one_frame(program.pid, "--sort", "count", env={**WIDE, "COLUMNS": "40"})
        assert max(map(len, narrow.lines)) <= 40 and "*COUNT" in narrow.text


def test_names_stay_text():
    stripped = shutil.copy(build(SOURCE, "-s"), "./a\033[2J\n\ab")
    with hoard(program=stripped) as program:
        program.tell("keep", 100)
        for key in ("stack", "module", "thread"):
            result = top(program.pid, "--count", 1, "--stacks", "--group-by", key)
            assert result.out.replace("\n", "").isprintable()
            assert result.out.count(r"a\x1b[2J\x0a\x07b") >= 3


def test_it_stops_when_its_reader_does():
    with hoard() as program, watching(program.pid) as watcher:
        watcher.next()
        watcher.process.stdout.close()
        wait_until(lambda: watcher.process.poll() is not None)
        program.tell("keep", 1)


@pytest.mark.parametrize("arguments, message", [
    ([], "heaptape top PID|FILE"),
    ([os.getpid()], f"attach with 'heaptape record --pid {os.getpid()}'"),
    ([0], "not a process id"),
    (["absent.tape"], "cannot open absent.tape"),
    ([SOURCE], "is not a tape"),
    (["a", "b"], "'b' as a second"),
    (["a", "--interval", "1ms"], "at least 10"),
    (["a", "--count", "0"], "1 or more"),
    (["a", "--sort", "peak"], "growth, rate, size, count"),
    (["a", "--group-by", "lifetime"], "stack, line"),
    ([os.getpid(), "--from", "start"], "only a tape has"),
], ids=lambda value: re.sub(r"\d{2,}", "N", value) if isinstance(value, str) else "")
def test_mistakes_are_explained(arguments, message):
    result = top(*arguments)
    assert (result.status, result.out) == (2, "") and message in result.err
