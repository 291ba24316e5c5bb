"""Marks, snapshots, `--live`, sampling and the ring."""

import json
import signal

import pytest

from servant_support import KEPT_SIZE, eventually, kept, servant
from windows_support import (HEAPTAPE_EXE, TIMEOUT, build, heaptape, linux_heaptape, report, run,
                             start, windows_path)

MIB = 1 << 20


def ask(*arguments, **options):
    result = heaptape(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refusal(*arguments):
    result = heaptape(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


def numbered(folder):
    return sorted(path.name for path in folder.glob("*.0*.tape"))


def test_marks_separate_events(tmp_path, width):
    with servant(tmp_path / "a.tape", width) as program:
        program.tell("keep", 3)
        ask("mark", program.pid, "größer 大")
        program.tell("keep", 40)
        ask("mark", program.pid, "last")
        program.tell("drop", 10)
    assert [mark["label"] for mark in report(program.tape)["marks"]] == ["größer 大", "last"]
    assert [kept(program.tape, "--at", at) for at in ("größer 大", "last", "end")] == [3, 43, 33]


def test_snapshots_have_every_earlier_event(tmp_path, width):
    old, new = tmp_path / "früh.tape", tmp_path / "spät.tape"
    with servant(tmp_path / "a.tape", width, "--live") as program:
        program.tell("keep", 500)
        ask("snapshot", program.pid, "-o", old)
        program.tell("keep", 70)
        assert "--force" in refusal("snapshot", program.pid, "-o", old)
        new.write_text("old")
        ask("snapshot", program.pid, "-o", new, "--force")
        assert ask("snapshot", program.pid) == windows_path(tmp_path / "a.0001.tape") + "\n"
        assert "no file" in refusal("snapshot", program.pid, "-o", "NUL")
        assert "no ring" in refusal("save", program.pid, "-o", tmp_path / "ring.tape")
    assert [kept(tape) for tape in (old, new, tmp_path / "a.0001.tape")] == [500, 570, 570]
    [row] = json.loads(ask("diff", old, new, "--stack", "^keep$", "--format", "json"))["rows"]
    assert (row["function"], row["count"], row["size"]) == ("keep", 70, 70 * KEPT_SIZE)
    assert len(list(tmp_path.iterdir())) == 4


def test_a_crowd_of_askers_is_served(tmp_path):
    tapes = [tmp_path / f"{number}.tape" for number in range(20)]
    with servant(tmp_path / "a.tape", 64) as program:
        program.tell("keep", 9)
        askers = [start(HEAPTAPE_EXE, "snapshot", program.pid, "-o", tape) for tape in tapes]
        for asker in askers:
            _, errors = asker.communicate(timeout=TIMEOUT)
            assert asker.returncode == 0, errors
    assert {kept(tape) for tape in tapes} == {9}


def test_a_request_finds_its_recording_past_a_stopped_one(tmp_path):
    with servant(tmp_path / "a.tape", 64) as first, servant(tmp_path / "b.tape", 32) as second:
        first.recorder.send_signal(signal.SIGSTOP)
        try:
            ask("mark", second.pid, "here")
        finally:
            first.recorder.send_signal(signal.SIGCONT)
    assert [len(report(program.tape)["marks"]) for program in (first, second)] == [0, 1]


def test_an_asker_out_of_reach_hands_its_file_over(tmp_path):
    with servant(tmp_path / "a.tape", 64) as program:
        program.tell("keep", 6)
        line = f'"{windows_path(HEAPTAPE_EXE)}" snapshot {program.pid} -o given.tape'
        result = run(build("sealed.c"), line, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
    assert kept(tmp_path / "given.tape") == 6


def test_a_process_that_is_not_recorded_is_named():
    with start(build("servant.c")) as bare:
        pid = int(bare.stdout.readline())
        assert f"process {pid} is not being recorded" in refusal("mark", pid, "here")
    assert "there is no process 999996" in refusal("mark", 999996, "here")


def test_live_keeps_the_blocks_and_the_totals(tmp_path, width):
    with servant(tmp_path / "a.tape", width, "--live") as program:
        program.tell("churn", 50000)
        program.tell("keep", 20)
        program.tell("drop", 5)
    assert kept(program.tape) == 15
    assert report(program.tape)["recorded"]["allocations"] >= 50020
    assert refusal("report", program.tape, "--type", "AIFI")


def test_periodic_snapshots_are_numbered_on_and_thinned(tmp_path):
    (tmp_path / "ü.0041.tape").write_text("earlier")
    with servant(tmp_path / "ü.tape", 64, "--snapshot-every", "20ms", "--keep", "2"):
        eventually(lambda: numbered(tmp_path)[-1] >= "ü.0046.tape")
    first, *newest = numbered(tmp_path)
    assert (first, len(newest)) == ("ü.0041.tape", 2)
    assert report(tmp_path / newest[0])["complete"]


def test_sampling_estimates_the_truth(tmp_path, width):
    with servant(tmp_path / "a.tape", width, "--sample", "16K") as program:
        program.tell("keep", 100000)
    assert report(program.tape)["estimated"]
    assert kept(program.tape) == pytest.approx(100000, rel=0.1)  # eight standard errors


def test_a_ring_forgets_history_but_no_live_block(tmp_path, width):
    saved = tmp_path / "saved.tape"
    with servant(tmp_path / "a.tape", width, "--ring", "32K") as program:
        program.tell("keep", 12)
        program.tell("churn", 1000000)
        ask("save", program.pid, "-o", saved)
        program.tell("keep", 1)
    assert report(saved)["window"]["from_us"] > 0
    assert 0 < report(saved, "--stack", "^churn$")["total"]["count"] < 1000000
    assert [kept(tape, "--at", "end") for tape in (saved, program.tape)] == [12, 13]


@pytest.mark.parametrize("condition", ["heap>100M", "rss>100M", "private>100M"])
def test_a_size_saves_the_ring(tmp_path, condition):
    with servant(tmp_path / "a.tape", 64, "--ring", "1M", "--save-when", condition) as program:
        program.tell("fill", 128 * MIB)
        [name] = eventually(lambda: numbered(tmp_path))
    assert report(tmp_path / name, "--at", "end", "--size", "128M..")["total"]["count"] == 1


def test_a_command_saves_the_ring(tmp_path):
    flag = windows_path(tmp_path / "größe %HEAPTAPE_PID%")
    condition = f'run:if exist "{flag}" (exit 0) else (exit 1)'
    with servant(tmp_path / "a.tape", 64, "--ring", "1M", "--save-when", condition) as program:
        program.tell("keep", 7)
        (tmp_path / f"größe {program.pid}").touch()
        [name] = eventually(lambda: numbered(tmp_path))
    assert kept(tmp_path / name) == 7


def test_the_resident_size_follows_touched_memory(tmp_path, width):
    snapshot = tmp_path / "snapshot.tape"
    with servant(tmp_path / "a.tape", width) as program:
        program.tell("fill", 200 * MIB)
        ask("snapshot", program.pid, "-o", snapshot)
    summary = report(program.tape)
    assert 200 * MIB < summary["peak_resident"] < 300 * MIB
    assert 0 < summary["machine"]["available"] < summary["machine"]["total"]
    resident = report(snapshot)["resident"]
    assert 200 * MIB < resident["size"] == sum(filter(None, resident["parts"].values()))
    # Wine does not show the pages of another process.
    assert "hidden" in resident["limits"] or resident["parts"]["live"] >= 200 * MIB


@pytest.mark.parametrize("options", [[], ["--live"], ["--ring", "1M", "--sample", "1K"]])
def test_linux_reads_the_tape_alike(tmp_path, width, options):
    with servant(tmp_path / "a.tape", width, *options) as program:
        program.tell("keep", 100)
        program.tell("churn", 1000)
    for query in [], ["--group-by", "heap,stack"], ["--rows", "--format", "json"]:
        expected = ask("report", "a.tape", *query, cwd=tmp_path)
        assert linux_heaptape("report", "a.tape", *query, cwd=tmp_path).stdout == expected
